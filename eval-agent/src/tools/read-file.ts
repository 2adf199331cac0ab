import { isSensitive } from "../workspace/workspace.ts";
import { parameters, type Tool } from "./tool.ts";

export interface LineRange {
  startLine?: number;
  endLine?: number;
}

export const LINE_RANGE = { startLine: { type: "integer", minimum: 1 }, endLine: { type: "integer", minimum: 1 } };

export const readFile: Tool<{ filePath: string } & LineRange> = {
  name: "read_file",
  kind: "read",
  description: "Read a text file, or a range of its lines (from 1, inclusive).",
  parameters: parameters({ filePath: { type: "string" } }, LINE_RANGE),
  sensitive: ({ filePath }, root) => isSensitive(root, filePath, "read"),
  run: ({ filePath, ...range }, { workspace }) => linesIn(workspace.read(filePath), range) || "(empty file)",
};

export function linesIn(text: string, { startLine = 1, endLine = Number.POSITIVE_INFINITY }: LineRange): string {
  const lines = text.split(/(?<=\n)/);
  if (startLine > lines.length) throw new Error(`startLine is past the last line, ${lines.length}.`);
  if (startLine > endLine) throw new Error("startLine is after endLine.");
  return lines.slice(startLine - 1, endLine).join("");
}
