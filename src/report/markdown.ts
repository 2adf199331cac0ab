import type { Block, Line, Span, Table } from "./document.ts";

/** GitHub refuses a check's summary over 65,535 bytes. This leaves room for a marker. */
const MAX_BYTES = 59_000;

/** GitHub-flavoured Markdown. Over the limit, the longest blocks are dropped, so the headline and next step stay. */
export function toMarkdown(blocks: readonly Block[]): string {
  const parts = blocks.map(blockOf);
  const encoder = new TextEncoder();
  const sizes = parts.map((part) => encoder.encode(part).length + 2);
  let excess = sizes.reduce((sum, size) => sum + size, 0) - MAX_BYTES;
  const dropped = new Set<number>();
  for (const [index, size] of [...sizes.entries()].sort((a, b) => b[1] - a[1])) {
    if (excess <= 0) break;
    dropped.add(index);
    excess -= size;
  }
  return `${parts.filter((_, index) => !dropped.has(index)).join("\n\n")}\n`;
}

function blockOf(block: Block): string {
  switch (block.kind) {
    case "heading":
      return `### ${lineOf(block.line)}`;
    case "paragraph":
      return lineOf(block.line);
    case "small":
      return `<sub>${lineOf(block.line)}</sub>`;
    case "list":
      return block.items.map((item) => `- ${lineOf(item)}`).join("\n");
    case "log": {
      const fence = fenceFor(block.text, 3);
      return `${fence}text\n${block.text}\n${fence}`;
    }
    case "details":
      return [`<details><summary>${block.summary}</summary>`, ...block.blocks.map(blockOf), "</details>"].join("\n\n");
    case "table":
      return tableOf(block);
  }
}

function tableOf({ columns, rows }: Table): string {
  // A table is split into cells before its code spans are read, and parsers disagree on a backslash before a bar.
  const cell = (spans: Line): string => lineOf(spans).replace(/(\\?)\|/g, (_, slash) => (slash ? "\\ \\|" : "\\|"));
  const cells = [
    columns.map(({ title }) => cell([title])),
    columns.map(({ numeric }) => (numeric ? "--:" : ":--")),
    ...rows.map((row) => row.map(cell)),
  ];
  return cells.map((row) => `| ${row.join(" | ")} |`).join("\n");
}

function lineOf(spans: Line): string {
  return spans.map(spanOf).join("");
}

function spanOf(span: Span): string {
  if (typeof span === "string") return escaped(span);
  if ("strong" in span) return `**${escaped(span.strong)}**`;
  const text = "code" in span ? codeSpan(span.code) : escaped(span.link);
  return span.href ? `[${text}](${span.href.replace(/[()]/g, "\\$&")})` : text;
}

function escaped(prose: string): string {
  return prose.replace(/[\\`*_[\]]|<(?![ \d])/g, "\\$&");
}

/** Only inside code does GitHub leave mentions, issue numbers and bare addresses alone. */
function codeSpan(text: string): string {
  const fence = fenceFor(text, 1);
  const space = fence.length > 1 ? " " : "";
  return `${fence}${space}${text}${space}${fence}`;
}

function fenceFor(text: string, least: number): string {
  return "`".repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map((run) => run.length + 1)));
}
