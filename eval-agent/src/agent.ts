import type { Conversation, ToolCall, ToolMessage } from "./conversation.ts";
import type { Hooks } from "./customise/hook-events.ts";
import type { CacheMiss } from "./models/cache.ts";
import type { Model, ModelReply, ModelRequest } from "./models/model.ts";
import type { AgentSettings } from "./settings.ts";
import type { Tool } from "./tools/tool.ts";
import type { Toolbox } from "./tools/toolbox.ts";
import type { Workspace } from "./workspace/workspace.ts";

/** All that the loop works with. The main agent and a subagent differ only in these values. */
export interface LoopAgent {
  /** A subagent's name. */
  subagent?: string;
  model: Model;
  /** The part of the system prompt that comes before the conversation's context. */
  instructions: string;
  toolbox: Toolbox;
  conversation: Conversation;
  workspace: Workspace;
  /** The whole text of each tool result that was cut, by its number. */
  cutResults: Map<number, string>;
  hooks: Hooks;
  settings: AgentSettings;
}

/** What an interface gives to one turn. */
export interface TurnIo {
  signal: AbortSignal;
  emit(event: AgentEvent): void;
  /** Asks the user. The answer is no where nobody can be asked. */
  confirm(question: string, call?: ToolCall): Promise<boolean>;
}

export type AgentEvent = { subagent?: string } & (
  | { type: "request"; model: string; request: ModelRequest }
  | { type: "text"; text: string }
  | { type: "reply"; reply: ModelReply; miss?: CacheMiss }
  | { type: "call"; call: ToolCall; kind: Tool["kind"] }
  | { type: "result"; result: ToolMessage }
  | { type: "edit"; file: string; before: string; after: string }
  | { type: "warning"; text: string }
  | { type: "exit"; exit: Exit }
);

export interface Exit {
  name:
    | "done"
    | "cancelled"
    | "tool-call-limit"
    | "output-limit"
    | "context-limit"
    | "refused"
    | "stopped-by-hook"
    | "model-error";
  detail?: string;
}

/** Ends the turn from any depth. */
export class Halt extends Error {
  readonly exit: Exit;

  constructor(name: Exit["name"], detail?: string) {
    super(detail ?? name);
    this.exit = { name, detail };
  }
}

export function describeExit({ name, detail }: Exit): string {
  return detail ? `${name}: ${detail}` : name;
}
