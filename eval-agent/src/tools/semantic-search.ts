import { filesMatching, textFiles } from "../workspace/files.ts";
import { parameters, type Tool } from "./tool.ts";

/** Five passages of this size fit in a result that is not cut (see read-output.ts). */
const PASSAGE_LINES = 30;
const PASSAGE_CHARACTERS = 1400;
const RESULTS = 5;
/** How much of the workspace is read, which bounds memory. */
const MAX_CHARACTERS = 100_000_000;
const GENERATED = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|go\.sum)$|\.(lock|map|svg|min\.\w+)$/;

export const semanticSearch: Tool<{ query: string }> = {
  name: "semantic_search",
  kind: "search",
  description: "Find the passages of the workspace that best fit a description, when you do not know the exact words.",
  parameters: parameters({ query: { type: "string", minLength: 1 } }),
  async run({ query }, context) {
    const { root } = context.workspace;
    const paths = (await filesMatching(root)).filter((path) => !GENERATED.test(path));
    const passages = [];
    let room = MAX_CHARACTERS;
    for (const { path, text } of textFiles(root, paths)) {
      room -= text.length;
      if (room < 0) break;
      passages.push(...passagesOf(path, text));
    }
    const { searchIn } = await import("../search/search.ts");
    const found = (await searchIn(passages, context)(query)).slice(0, RESULTS);
    const shown = found.map(({ name, lines, text }) => `${name}:${lines}\n${text}`).join("\n\n") || "No matches.";
    return room < 0 ? `${shown}\n\nThe deepest files were not searched, as the workspace is too large.` : shown;
  },
};

function passagesOf(path: string, text: string): { name: string; lines: string; text: string }[] {
  const lines = text.trimEnd().split("\n");
  const passages = [];
  for (let start = 0, end = 0; start < lines.length; start = end) {
    let passage = lines[end++] as string;
    while (
      end < lines.length &&
      end - start < PASSAGE_LINES &&
      passage.length + (lines[end] as string).length < PASSAGE_CHARACTERS
    ) {
      passage += `\n${lines[end++]}`;
    }
    if (passage.trim())
      passages.push({ name: path, lines: `${start + 1}-${end}`, text: passage.slice(0, PASSAGE_CHARACTERS) });
  }
  return passages;
}
