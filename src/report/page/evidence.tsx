import { areaY, dot, lineY, pointerX, ruleX, ruleY, text, tip } from "@observablehq/plot";
import type { JSX } from "preact";
import type { Finding, PassRate } from "../../domain/verdict.ts";
import { count, number, points, signed, span } from "../figures.ts";
import { Chart } from "./chart.tsx";
import { Card } from "./prose.tsx";

type Look = Finding["trace"][number];

/** The interval as it narrowed, against no change and the tolerance. */
export function Evidence({ trace, passRate }: { trace: Look[]; passRate: PassRate }): JSX.Element {
  const { tolerance } = passRate;
  const [first, last] = [trace[0], trace.at(-1)];
  if (!first || !last || first === last) return <OneLook passRate={passRate} />;
  // The first intervals are so wide that they would flatten the end, where the decision is made.
  const reach = Math.max(tolerance, last.interval.high - last.interval.low);
  const low = Math.max(last.interval.low - reach, Math.min(...trace.map(({ interval }) => interval.low)));
  const high = Math.min(last.interval.high + reach, Math.max(...trace.map(({ interval }) => interval.high)));
  const domain = [Math.min(low, -1.5 * tolerance), Math.max(high, tolerance / 2)];
  const described = ({ trials, change, interval }: Look): string =>
    `After ${count(trials, "trial")}: ${points(change)} points (${span(interval)})`;
  const place = { x: "trials", y: "change" };
  return (
    <Card title="Evidence" hint="The change in pass rate and its 95% interval, in points, as trials came in.">
      <Chart
        label={described(last)}
        options={(width) => ({
          marginBottom: 36,
          marginRight: 62,
          x: {
            label: "Trials",
            labelArrow: false,
            ticks: Math.min(width / 110, last.trials - first.trials),
            tickFormat: number,
          },
          y: {
            label: null,
            domain,
            inset: 4,
            grid: true,
            ticks: 6,
            tickFormat: (value: number) => signed(value, number),
          },
          marks: [
            areaY(trace, {
              x: "trials",
              y1: (look: Look) => look.interval.low,
              y2: (look: Look) => look.interval.high,
              fill: "var(--accent)",
              fillOpacity: 0.16,
              clip: true,
            }),
            ruleY([0], { strokeOpacity: 0.7 }),
            ruleY([-tolerance], { stroke: "var(--bad)", strokeDasharray: "5 4" }),
            text(["tolerance"], {
              y: -tolerance,
              frameAnchor: "right",
              textAnchor: "start",
              dx: 8,
              fill: "var(--bad)",
            }),
            lineY(trace, { ...place, stroke: "var(--accent)", strokeWidth: 2, clip: true }),
            dot([last], { ...place, fill: "var(--accent)", r: 4 }),
            tip(trace, pointerX({ ...place, title: described })),
          ],
        })}
      />
    </Card>
  );
}

function OneLook({ passRate: { change, interval, tolerance } }: { passRate: PassRate }): JSX.Element {
  const described = `${points(change)} points (${span(interval)})`;
  const domain = [Math.min(interval.low, -tolerance) - tolerance / 2, Math.max(interval.high, 0) + tolerance / 2];
  return (
    <Card title="Evidence" hint="The change in pass rate and its 95% interval, in points.">
      <Chart
        label={described}
        options={(width) => ({
          height: 130,
          x: { domain, grid: true, ticks: width / 90, tickFormat: (value: number) => signed(value, number) },
          marks: [
            ruleX([0], { strokeOpacity: 0.7 }),
            ruleX([-tolerance], { stroke: "var(--bad)", strokeDasharray: "5 4" }),
            text(["tolerance"], { x: -tolerance, frameAnchor: "top", textAnchor: "end", dx: -6, fill: "var(--bad)" }),
            ruleY([interval], {
              x1: "low",
              x2: "high",
              y: null,
              stroke: "var(--accent)",
              strokeWidth: 14,
              strokeOpacity: 0.3,
            }),
            dot([change], { x: change, fill: "var(--accent)", r: 6, title: () => described }),
          ],
        })}
      />
    </Card>
  );
}
