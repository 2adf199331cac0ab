/** Long untrusted text, cut to the part that matters until the reader asks for all of it. */
import { diffWordsWithSpace } from "diff";
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../report/document.ts";
import { count } from "../report/figures.ts";

const LEAD = { lines: 3, characters: 200 };
const MAX_EDITS = 300;

interface Excerpt {
  text: string;
  cut: boolean;
}

function excerpt(text: string, from: number, lines: number): Excerpt {
  const shown = text
    .slice(from, from + lines * 110)
    .split("\n", lines)
    .join("\n");
  const after = from + shown.length < text.length;
  return { text: `${from > 0 ? "…" : ""}${shown}${after ? "…" : ""}`, cut: from > 0 || after };
}

/** Where to start so that the first difference is in view. It is the same place in both texts. */
function nearDifference(text: string, other: string): number {
  if (text === other) return 0;
  let same = 0;
  while (same < text.length && text[same] === other[same]) same += 1;
  const before = text.slice(Math.max(0, same - LEAD.characters), same);
  const lead = before
    .split("\n")
    .slice(-LEAD.lines - 1)
    .join("\n");
  return same - lead.length;
}

function Expandable(props: { whole: string; cut: boolean; draw: (open: boolean) => ComponentChildren }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <>
      <pre>{props.draw(open)}</pre>
      {props.cut && (
        <button type="button" class="more" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? "Show less" : `Show all ${count(props.whole.split("\n").length, "line")}`}
        </button>
      )}
    </>
  );
}

/** `other` is the same part of the other side's step, against which differences are marked. `end` shows the end. */
export function Text(props: { text: string; other?: string; end?: boolean }): JSX.Element {
  const [text, other] = [props.text.trimEnd(), props.other?.trimEnd()];
  const lines = props.end ? 24 : 12;
  const start = props.end
    ? text.length -
      text
        .slice(-lines * 100)
        .split("\n")
        .slice(-lines)
        .join("\n").length
    : nearDifference(text, other ?? text);
  const fits = !excerpt(text, 0, lines).cut && !excerpt(other ?? "", 0, lines).cut;
  const part = (whole: string, open: boolean): string =>
    printable(open || fits ? whole : excerpt(whole, start, lines).text);
  const draw = (open: boolean): ComponentChildren =>
    other === undefined || other === text ? part(text, open) : marked(part(text, open), part(other, open));
  return <Expandable whole={text} cut={!fits && excerpt(text, start, lines).cut} draw={draw} />;
}

function marked(text: string, other: string): ComponentChildren {
  const changes = diffWordsWithSpace(other, text, { maxEditLength: MAX_EDITS });
  const own = changes?.filter(({ removed }) => !removed);
  return own?.map(({ added, value }) => (added ? <mark key={undefined}>{value}</mark> : value)) ?? text;
}

const DIFF_LINES: [RegExp, string][] = [
  [/^(diff |index |--- |\+\+\+ |===)/, "file"],
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

export function Diff({ text }: { text: string }): JSX.Element {
  const short = excerpt(text.trimEnd(), 0, 60);
  const draw = (open: boolean): ComponentChildren =>
    printable(open ? text : short.text)
      .split("\n")
      .map((line, index) => (
        <span key={index} class={`diff-line ${DIFF_LINES.find(([pattern]) => pattern.test(line))?.[1] ?? ""}`}>
          {`${line}\n`}
        </span>
      ));
  return <Expandable whole={text} cut={short.cut} draw={draw} />;
}
