import { type PlotOptions, plot } from "@observablehq/plot";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

export const SERIES_COLOURS: string[] = [1, 2, 3, 4, 5, 6, 7, 8].map((index) => `var(--series-${index})`);

export function seriesColour(index: number): string | undefined {
  return SERIES_COLOURS[index % SERIES_COLOURS.length];
}

/** A chart as wide as its container. Its colours are the style sheet's variables, so it follows dark mode. */
export function Chart({ label, options }: { label: string; options: (width: number) => PlotOptions }): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    let drawnAt = 0;
    const observer = new ResizeObserver(() => {
      const width = element.clientWidth;
      if (width === 0 || width === drawnAt) return;
      drawnAt = width;
      const drawing = plot({ width, height: 230, className: "plot", label: null, ...options(width) });
      // The content policy allows no style sheet but the page's own, which has these rules.
      drawing.querySelector("style")?.remove();
      element.replaceChildren(drawing);
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [options]);
  return <div class="chart" role="img" aria-label={label} ref={holder} />;
}

export function Legend({ names }: { names: readonly string[] }): JSX.Element {
  return (
    <ul class="legend">
      {names.map((name, index) => (
        <li key={name}>
          <i class="swatch" style={{ background: seriesColour(index) }} />
          {name}
        </li>
      ))}
    </ul>
  );
}
