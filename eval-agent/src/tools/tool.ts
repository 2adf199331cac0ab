import type { LoopAgent, TurnIo } from "../agent.ts";

/** What the model is told of a tool. */
export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

export type ToolContext = LoopAgent & TurnIo;

/** Built-in, extension and MCP tools all have this shape. `run` gets validated input, and throws to fail. */
export interface Tool<Input = unknown> extends ToolSchema {
  kind: "read" | "search" | "edit" | "execute" | "think" | "other";
  /** The MCP server or extension module that it comes from, and its name there. Absent for a built-in tool. */
  origin?: { source: string; name: string };
  /** Why the tool cannot be offered, if it cannot. */
  unavailable?: string;
  /** Whether a call needs the user's confirmation. */
  sensitive?: boolean | Check<Input>["sensitive"];
  run(input: Input, context: ToolContext): string | Promise<string>;
}

/** A method's parameters are bivariant, which lets tools of different inputs share a list. */
interface Check<Input> {
  sensitive(input: Input, root: string): boolean;
}

/** The JSON Schema of an object with these properties. */
export function parameters(
  required: Record<string, object>,
  optional: Record<string, object> = {},
): ToolSchema["parameters"] {
  return { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
}
