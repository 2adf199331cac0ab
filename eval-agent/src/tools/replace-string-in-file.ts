import { withLineEndingsOf } from "../workspace/text.ts";
import { isSensitive } from "../workspace/workspace.ts";
import { parameters, type Tool } from "./tool.ts";

export const replaceStringInFile: Tool<{ filePath: string; oldString: string; newString: string }> = {
  name: "replace_string_in_file",
  kind: "edit",
  description: "Replace text in a file. oldString must match exactly one place, whitespace included.",
  parameters: parameters({
    filePath: { type: "string" },
    oldString: { type: "string", minLength: 1 },
    newString: { type: "string" },
  }),
  sensitive: ({ filePath }, root) => isSensitive(root, filePath, "write"),
  run({ filePath, oldString, newString }, { workspace }) {
    const text = workspace.read(filePath);
    const target = text.includes(oldString) ? oldString : withLineEndingsOf(text, oldString);
    const start = text.indexOf(target);
    if (start < 0) throw new Error(`oldString is not in ${filePath}. Read the file and copy the text exactly.`);
    if (text.includes(target, start + 1)) {
      throw new Error(`oldString is in ${filePath} more than once. Include more of the lines around it.`);
    }
    const replacement = withLineEndingsOf(text, newString);
    workspace.write(filePath, text.slice(0, start) + replacement + text.slice(start + target.length));
    return `Edited ${filePath}.`;
  },
};
