import type { Workspace } from "../workspace/workspace.ts";

/** What the model is told of a tool. */
export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

export interface ToolContext {
  workspace: Workspace;
  signal: AbortSignal;
}

/** Built-in, extension and MCP tools all have this shape. `run` gets validated input, and throws to fail. */
export interface Tool<Input = unknown> extends ToolSchema {
  kind: "read" | "search" | "edit" | "execute" | "other";
  run(input: Input, context: ToolContext): string | Promise<string>;
}

/** The JSON Schema of an object with these properties. */
export function parameters(
  required: Record<string, object>,
  optional: Record<string, object> = {},
): ToolSchema["parameters"] {
  return { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
}
