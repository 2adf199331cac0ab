/**
 * What a message says, apart from how it is drawn. Markdown, the terminal and the pages each render these.
 * A plain string is Benchgate's own prose. Text from anywhere else goes through `code` or `log`.
 */
export type Span = string | { code: string; href?: string } | { strong: string } | { link: string; href: string };
export type Line = Span[];

export interface Table {
  kind: "table";
  columns: { title: Span; numeric?: boolean }[];
  rows: Line[][];
}

export type Block =
  | { kind: "heading" | "paragraph" | "small"; line: Line }
  | { kind: "list"; items: Line[] }
  | { kind: "log"; text: string }
  | { kind: "details"; summary: string; blocks: Block[] }
  | Table;

const MAX_CODE = 300;
const MAX_LOG = { lines: 30, characters: 3000 };
const MAX_LISTED = 5;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is removed
const ESCAPE_SEQUENCE = /\u001b(?:\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b\n]*(?:\u0007|\u001b\\))/g;
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu;

/** Text less what could move a terminal's cursor or reorder what is around it. */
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

/** A template whose holes are spans or whole lines. */
export function line(prose: TemplateStringsArray, ...holes: (Span | Line)[]): Line {
  return prose.flatMap((text, index) => [text, holes[index] ?? ""].flat()).filter((span) => span !== "");
}

export function paragraph(...sentences: (Line | undefined)[]): Block {
  return { kind: "paragraph", line: joined(sentences, " ") };
}

export function joined(lines: (Line | undefined)[], separator: string): Line {
  return lines.flatMap((each) => (each?.length ? [separator, ...each] : [])).slice(1);
}

/** Such as "`a`, `b` and 3 more". */
export function names(all: readonly string[]): Line {
  const shown: Line[] = all.slice(0, MAX_LISTED).map((name) => [code(name)]);
  if (all.length > MAX_LISTED) shown.push([`${all.length - MAX_LISTED} more`]);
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
