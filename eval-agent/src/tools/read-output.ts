import { matchingLines, withinTimeLimit } from "./grep-search.ts";
import { LINE_RANGE, type LineRange, linesIn } from "./read-file.ts";
import { parameters, type Tool, type ToolEnvironment } from "./tool.ts";

/** In characters, about 2,000 tokens. A higher limit needs fewer calls of `read_output`, and costs more each round. */
const LIMIT = 8000;
/** What the model asked to read is worth more than what a command happened to print. */
const READ_LIMIT = 40_000;
/** A longer line is split, so that every part of a result can be reached by its line number. */
const MAX_LINE = 1000;
/** Only the newest results are kept whole, which bounds memory in a long session. */
const KEPT_RESULTS = 50;

export const readOutput: Tool<{ id: number; pattern?: string } & LineRange> = {
  name: "read_output",
  kind: "read",
  description: "Read a result that was cut: a range of lines, or those that match a regular expression.",
  parameters: parameters({ id: { type: "integer" } }, { ...LINE_RANGE, pattern: { type: "string" } }),
  run({ id, pattern, ...range }, { cutResults }) {
    const text = cutResults.get(id);
    if (text === undefined) throw new Error(`Result ${id} is not kept. Make the call again.`);
    if (!pattern) return linesIn(text, range);
    return withinTimeLimit(() => [...matchingLines(text, new RegExp(pattern, "i"))]).join("\n") || "No matches.";
  },
};

/** Keeps the start and the end of a long result, where a command says what it did and how that went. */
export function cutIfLong(
  { settings, conversation, cutResults }: ToolEnvironment,
  tool: Tool | undefined,
  text: string,
): string {
  const limit = tool?.kind === "read" ? READ_LIMIT : LIMIT;
  if (!settings.truncate || text.length <= limit) return text;
  const id = ++conversation.cutResults;
  const lines = text.split("\n").flatMap((line) => line.match(new RegExp(`.{1,${MAX_LINE}}`, "gsu")) ?? [""]);
  cutResults.set(id, lines.join("\n"));
  cutResults.delete(id - KEPT_RESULTS);
  const head = linesThatFit(lines, limit / 4);
  const tail = lines.length - linesThatFit(lines.toReversed(), limit / 2);
  const gap = `[... ${tail - head} lines cut. read_output with id ${id} has them as lines ${head + 1} to ${tail} ...]`;
  return [...lines.slice(0, head), gap, ...lines.slice(tail)].join("\n");
}

function linesThatFit(lines: string[], characters: number): number {
  let room = characters;
  return lines.findIndex((line) => {
    room -= line.length + 1;
    return room < 0;
  });
}
