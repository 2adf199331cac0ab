import { orNothing } from "../workspace/files.ts";
import { bomOf, withLineEndingsOf, withoutBom } from "../workspace/text.ts";
import { isSensitive } from "../workspace/workspace.ts";
import { parameters, type Tool } from "./tool.ts";

export const createFile: Tool<{ filePath: string; content: string }> = {
  name: "create_file",
  kind: "edit",
  description: "Write a whole file, making its folders. Replaces a file that exists.",
  parameters: parameters({ filePath: { type: "string" }, content: { type: "string" } }),
  sensitive: ({ filePath }, root) => isSensitive(root, filePath, "write"),
  run({ filePath, content }, { workspace }) {
    const old = orNothing(() => workspace.read(filePath)) ?? "";
    workspace.write(filePath, (bomOf(old) || bomOf(content)) + withLineEndingsOf(old, withoutBom(content)));
    return `Wrote ${filePath}.`;
  },
};
