import type { Conversation } from "../conversation.ts";
import type { Hooks } from "../customise/hook-events.ts";
import type { Model, ToolSchema } from "../models/model.ts";
import type { AgentSettings } from "../settings.ts";
import type { ToolKind, TurnIo } from "../turn.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** The parts of an agent that its tools may use. */
export interface ToolEnvironment {
  model: Model;
  conversation: Conversation;
  workspace: Workspace;
  /** The whole text of each tool result that was cut, by its number. */
  cutResults: Map<number, string>;
  hooks: Hooks;
  settings: AgentSettings;
}

/** `callable` are the calling agent's own tools, from which a subagent gets its own. */
export type ToolContext = ToolEnvironment & TurnIo & { callable: Tool[] };

/** Built-in, extension and MCP tools all have this shape. `run` gets validated input, and throws to fail. */
export interface Tool<Input = unknown> extends ToolSchema {
  kind: ToolKind;
  /** The MCP server or extension module that it comes from, and its name there. Absent for a built-in tool. */
  origin?: { source: string; name: string };
  /** Why the tool cannot be offered, if it cannot. */
  unavailable?: string;
  /** Whether a call needs the user's confirmation. */
  sensitive?: boolean | SensitivityCheck<Input>["sensitive"];
  run(input: Input, context: ToolContext): string | Promise<string>;
}

/** Declared as a method, since TypeScript then lets tools with different inputs share one `Tool[]`. */
interface SensitivityCheck<Input> {
  sensitive(input: Input, root: string): boolean;
}

/** The JSON Schema of an object with these properties. */
export function parameters(
  required: Record<string, object>,
  optional: Record<string, object> = {},
): ToolSchema["parameters"] {
  return { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
}
