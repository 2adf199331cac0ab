import { runInNewContext } from "node:vm";
import { filesMatching, textFiles } from "../workspace/files.ts";
import { parameters, type Tool } from "./tool.ts";

const MAX_LINE = 240;
/** Long enough to search a large workspace, and short enough that a runaway pattern does not stall the turn. */
const TIME_LIMIT_MS = 20_000;

export const grepSearch: Tool<{ query: string; isRegexp?: boolean; includePattern?: string; maxResults?: number }> = {
  name: "grep_search",
  kind: "search",
  description: "Find lines in the workspace's files, ignoring case. includePattern is a glob or a folder.",
  parameters: parameters(
    { query: { type: "string", minLength: 1 } },
    { isRegexp: { type: "boolean" }, includePattern: { type: "string" }, maxResults: { type: "integer", minimum: 1 } },
  ),
  async run({ query, isRegexp, includePattern, maxResults = 50 }, { workspace }) {
    const pattern = new RegExp(isRegexp ? query : query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
    const paths = await filesMatching(workspace.root, includePattern);
    const found = withinTimeLimit(() => {
      const lines: string[] = [];
      for (const { path, text } of textFiles(workspace.root, paths)) {
        if (!isRegexp && !pattern.test(text)) continue;
        for (const line of matchingLines(text, pattern)) if (lines.push(`${path}:${line}`) > maxResults) return lines;
      }
      return lines;
    });
    if (found.length > maxResults) found[maxResults] = "There are more. Narrow the search or raise maxResults.";
    return found.join("\n") || "No matches.";
  },
};

/** `number: text` for each line that matches, cut to the part around the match. */
export function* matchingLines(text: string, pattern: RegExp): Generator<string> {
  for (const [index, line] of text.split(/\r?\n/).entries()) {
    const at = line.search(pattern);
    const start = line.length > MAX_LINE ? Math.max(0, at - MAX_LINE / 2) : 0;
    if (at >= 0) yield `${index + 1}: ${line.slice(start, start + MAX_LINE)}`;
  }
}

/** A model's regular expression can backtrack for hours, and only `vm` can interrupt one. */
export function withinTimeLimit<T>(work: () => T): T {
  return runInNewContext("work()", { work }, { timeout: TIME_LIMIT_MS });
}
