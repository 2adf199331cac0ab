/** Long untrusted text, cut to the part that matters until the reader asks for all of it. */
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../document.ts";
import { count } from "../figures.ts";
import { excerpt, markDifferences, nearDifference, nearFailure } from "../page-data/excerpt.ts";

/** How many lines of each kind of text are shown at first. */
const LINES = { step: 12, output: 24, diff: 60 };

/** `draw` is given the text to show, and whether that is all of it. */
function Excerpt(props: {
  whole: string;
  from: number;
  lines: number;
  draw: (shown: string, open: boolean) => ComponentChildren;
}): JSX.Element {
  const { whole, from, lines, draw } = props;
  const [open, setOpen] = useState(false);
  const short = excerpt(whole, from, lines);
  return (
    <>
      <pre>{draw(printable(open ? whole : short), open)}</pre>
      {short !== whole && (
        <button type="button" class="more" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? "Show less" : `Show all ${count(whole.split("\n").length, "line")}`}
        </button>
      )}
    </>
  );
}

/** `other` is the same part of the other side's step, against which differences are marked. */
export function StepText(props: { text: string; other?: string }): JSX.Element {
  const text = props.text.trimEnd();
  const other = props.other?.trimEnd() ?? text;
  const from = nearDifference(text, other, LINES.step);
  const draw = (shown: string, open: boolean): ComponentChildren => {
    if (other === text) return shown;
    // More of the other is taken, or lines that have only moved out of its excerpt would be marked.
    const against = printable(open ? other : excerpt(other, from, 5 * LINES.step));
    return marked(shown, against);
  };
  return <Excerpt whole={text} from={from} lines={LINES.step} draw={draw} />;
}

function marked(text: string, other: string): ComponentChildren {
  return markDifferences(text, other).map((run, index) =>
    run.differs && run.text.trim() !== "…" ? <mark key={index}>{run.text}</mark> : run.text,
  );
}

export function Output({ text }: { text: string }): JSX.Element {
  const whole = text.trimEnd();
  return <Excerpt whole={whole} from={nearFailure(whole, LINES.output)} lines={LINES.output} draw={(shown) => shown} />;
}

const DIFF_LINES: [RegExp, string][] = [
  [/^(diff |index |--- |\+\+\+ |===)/, "file"],
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

/** A changed line that the other side's diff lacks is marked against the line in its place there. */
export function Diff({ text, other = "" }: { text: string; other?: string }): JSX.Element {
  const theirs = printable(other).split("\n");
  const known = new Set(theirs);
  const draw = (shown: string): ComponentChildren =>
    shown.split("\n").map((line, index) => {
      const kind = DIFF_LINES.find(([pattern]) => pattern.test(line))?.[1] ?? "";
      const counterpart = kind === "added" && !known.has(line) && theirs[index]?.startsWith("+") && theirs[index];
      return (
        <span key={index} class={`diff-line ${kind}`}>
          {counterpart ? marked(line, counterpart) : line}
          {"\n"}
        </span>
      );
    });
  return <Excerpt whole={text.trimEnd()} from={0} lines={LINES.diff} draw={draw} />;
}
