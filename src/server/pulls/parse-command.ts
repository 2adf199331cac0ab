import MarkdownIt from "markdown-it";
import type { PullCommand } from "../../domain/pull.ts";

const COMMAND = /^\/benchgate(?:[ \t]+(\S+)(.*))?$/im;
const KINDS = ["run", "more", "cancel", "accept"] as const;
/** The reason is quoted in the check and the history, where a sentence or two fit. */
const MAX_REASON = 300;
/** Anyone can comment, so only this many characters are parsed, to bound the time that it takes. */
const MAX_READ = 10_000;

const markdown = new MarkdownIt({ html: true });

/** The first command that starts a line of a comment's own prose. Quotes, lists, code and HTML do not count. */
export function commandIn(comment: string): Pick<PullCommand, "kind" | "reason"> | undefined {
  if (!/\/benchgate/i.test(comment)) return undefined;
  const tokens = markdown.parse(comment.slice(0, MAX_READ), {});
  const paragraphs = tokens.filter(
    (_, index) => tokens[index - 1]?.type === "paragraph_open" && tokens[index - 1]?.level === 0,
  );
  const prose = paragraphs.map(({ children }) => (children ?? []).map(textOf).join("")).join("\n");
  const [line, word = "", rest = ""] = COMMAND.exec(prose) ?? [];
  if (!line) return undefined;
  return {
    kind: KINDS.find((known) => known === word.toLowerCase()) ?? "unknown",
    reason: rest.trim().slice(0, MAX_REASON),
  };
}

function textOf({ type, content, markup }: { type: string; content: string; markup: string }): string {
  if (type.endsWith("break")) return "\n";
  if (type === "code_inline") return `\`${content}\``;
  return type === "text" ? content : markup || " ";
}
