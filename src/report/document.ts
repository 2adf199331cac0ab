/**
 * What a message says, apart from how it is drawn. Markdown, the terminal and the pages each render these.
 * A plain string is Benchgate's own prose. Text from anywhere else goes through `code` or `log`.
 */
import { describeProblem, type Problem } from "../util/errors.ts";

export type Span = string | { code: string; href?: string } | { strong: string } | { link: string; href: string };
export type Line = Span[];

export type TableColumn = { title: Span; numeric?: boolean };

export interface Table {
  kind: "table";
  columns: TableColumn[];
  rows: Line[][];
}

export type Block =
  | { kind: "heading" | "paragraph" | "small"; line: Line }
  | { kind: "list"; items: Line[] }
  | { kind: "log"; text: string }
  | { kind: "details"; summary: string; blocks: Block[] }
  | Table;

// These limits are a compromise: enough to recognise a cause, and little enough to keep a comment short.
const MAX_CODE = 300;
const MAX_LOG = { lines: 30, characters: 3000 };
const MAX_LISTED = 5;
const MAX_PROBLEMS = 10;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is removed
const ESCAPE_SEQUENCE = /\u001b(?:\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b\n]*(?:\u0007|\u001b\\))/g;
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu;

/** Removes whatever could move a terminal's cursor or reorder the text around it. */
export function printable(text: string): string {
  return text.replace(ESCAPE_SEQUENCE, "").replace(/\r\n?/g, "\n").replace(INVISIBLE, "");
}

/** A name or a short message, on one line. */
export function code(text: string, href?: string): Span {
  const clipped = text.length > MAX_CODE ? `${text.slice(0, MAX_CODE - 1)}…` : text;
  return { code: printable(clipped).replace(/\s+/g, " ").trim() || "(blank)", href };
}

/** The end of a program's output. */
export function log(text: string): Block {
  const whole = text.trimEnd();
  const lines = printable(whole.slice(-MAX_LOG.characters)).trimEnd().split("\n");
  const cut = whole.length > MAX_LOG.characters || lines.length > MAX_LOG.lines;
  return { kind: "log", text: [...(cut ? ["…"] : []), ...lines.slice(-MAX_LOG.lines)].join("\n") || "(no output)" };
}

export function problemLog(problems: Problem[]): Block {
  return log(problems.slice(0, MAX_PROBLEMS).map(describeProblem).join("\n"));
}

/** A tag for a template whose placeholders are spans or whole lines. */
export function line(prose: TemplateStringsArray, ...values: (Span | Line)[]): Line {
  return prose.flatMap((text, index) => [text, values[index] ?? ""].flat()).filter((span) => span !== "");
}

/** Leaves out the parts that are absent, so a caller can write `condition && part`. So do `paragraph` and `blocksOf`. */
export function joined(parts: (Span | Line | false | undefined)[], separator: string): Line {
  const lines = parts.map((part) => (part ? [part].flat() : []));
  return lines.flatMap((each) => (each.length > 0 ? [separator, ...each] : [])).slice(1);
}

export function paragraph(...sentences: (Span | Line | false | undefined)[]): Block {
  return { kind: "paragraph", line: joined(sentences, " ") };
}

export function blocksOf(...parts: (Block | Block[] | false | undefined)[]): Block[] {
  return parts.flatMap((part) => part || []);
}

/** A column that is given as a plain title is aligned to the left. */
export function table(columns: (string | TableColumn)[], rows: (Span | Line)[][]): Table {
  return {
    kind: "table",
    columns: columns.map((column) => (typeof column === "string" ? { title: column } : column)),
    rows: rows.map((cells) => cells.map((cell) => [cell].flat())),
  };
}

export function numeric(...titles: Span[]): TableColumn[] {
  return titles.map((title) => ({ title, numeric: true }));
}

/** Such as "`a`, `b` and 3 more". */
export function names(all: readonly string[]): Line {
  const shown = all.slice(0, MAX_LISTED).map((name) => code(name));
  if (all.length > MAX_LISTED) shown.push(`${all.length - MAX_LISTED} more`);
  return joined([joined(shown.slice(0, -1), ", "), shown.at(-1)], " and ");
}

export function plainText(spans: Line): string {
  return spans.map(textOf).join("");
}

function textOf(span: Span): string {
  if (typeof span === "string") return span;
  if ("code" in span) return span.code;
  return "strong" in span ? span.strong : span.link;
}
