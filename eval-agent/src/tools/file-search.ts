import { filesMatching } from "../workspace/files.ts";
import { parameters, type Tool } from "./tool.ts";

export const fileSearch: Tool<{ query: string; maxResults?: number }> = {
  name: "file_search",
  kind: "search",
  description: "List the workspace's files that match a glob, or that are in a folder.",
  parameters: parameters({ query: { type: "string" } }, { maxResults: { type: "integer", minimum: 1 } }),
  async run({ query, maxResults = 100 }, { workspace }) {
    const paths = await filesMatching(workspace.root, query);
    const more = paths.length > maxResults ? [`(and ${paths.length - maxResults} more)`] : [];
    return [...paths.slice(0, maxResults).sort(), ...more].join("\n") || "No files match.";
  },
};
