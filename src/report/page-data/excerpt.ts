/** Which part of a long text to show first, and what in it differs from another. */
import { diffLines, diffWordsWithSpace } from "diff";

/** A longer line counts as several, since it wraps. */
const LINE_LENGTH = 110;
/** The context that is shown before the place of interest. */
const LEAD = { lines: 3, characters: 200 };
/** A diff gives up after this many edits, so that long texts do not stall the page. */
const MAX_EDITS = 300;

/** Below this share of words in common, two passages are different things and not edits of each other. */
const LEAST_SHARED = 0.4;

const FAILURE = /^\s{0,8}(?:not ok|(?:--- )?FAIL|✖|Traceback|\w{0,30}Error\b)/m;

/** About `lines` lines from the offset `from`, with an ellipsis wherever text is left out. */
export function excerpt(text: string, from: number, lines: number): string {
  const shown = text
    .slice(from, from + lines * LINE_LENGTH)
    .split("\n", lines)
    .join("\n");
  const before = from === 0 ? "" : text[from - 1] === "\n" ? "…\n" : "…";
  return `${before}${shown}${from + shown.length < text.length ? "\n…" : ""}`;
}

/** The offset that puts the first difference in view. It is the same for both texts. */
export function nearDifference(text: string, other: string, lines: number): number {
  if (text === other || [text, other].every((each) => excerpt(each, 0, lines) === each)) return 0;
  let same = 0;
  while (same < text.length && text[same] === other[same]) same += 1;
  return startBefore(text, same, LEAD.lines + 1, LEAD.characters);
}

/** The offset that puts a program's first failure in view, or else the end of its output. */
export function nearFailure(text: string, lines: number): number {
  const end = startBefore(text, text.length, lines, lines * LINE_LENGTH);
  const failure = text.search(FAILURE);
  return failure < 0 ? end : Math.min(end, startBefore(text, failure, LEAD.lines, LEAD.characters));
}

function startBefore(text: string, offset: number, lines: number, characters: number): number {
  const before = text.slice(Math.max(0, offset - characters), offset);
  return offset - before.split("\n").slice(-lines).join("\n").length;
}

type TextRun = { text: string; differs: boolean };

/** Splits `text` into runs that do or do not differ. Lines are compared first, then the words of the edited lines. */
export function markDifferences(text: string, other: string): TextRun[] {
  const changes = diffLines(other, text, { maxEditLength: MAX_EDITS, ignoreNewlineAtEof: true });
  if (!changes) return [{ text, differs: false }];
  return changes.flatMap(({ added, removed, value }, index) => {
    if (removed) return [];
    const before = changes[index - 1];
    return added && before?.removed ? markWords(value, before.value) : [{ text: value, differs: added }];
  });
}

function markWords(text: string, other: string): TextRun[] {
  const changes = diffWordsWithSpace(other, text, { maxEditLength: MAX_EDITS }) ?? [];
  const runs = changes.filter(({ removed }) => !removed).map(({ added, value }) => ({ text: value, differs: added }));
  const size = (passage: string): number => passage.replace(/\W/g, "").length;
  const shared = size(runs.map((run) => (run.differs ? "" : run.text)).join(""));
  return shared > LEAST_SHARED * Math.min(size(text), size(other)) ? runs : [{ text, differs: true }];
}
