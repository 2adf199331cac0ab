/** What passes between one turn and the interface that runs it: events, questions, cancellation and the exit. */
import type { ToolCall, ToolMessage } from "./conversation.ts";
import type { CacheMiss } from "./models/cache-misses.ts";
import type { ModelReply, ModelRequest } from "./models/model.ts";

/** The terminal and an editor each provide one of these for every turn. */
export interface TurnIo {
  signal: AbortSignal;
  emit(event: AgentEvent): void;
  /** Asks the user. The answer is no where nobody can be asked. */
  confirm(question: string, call?: ToolCall): Promise<boolean>;
}

/** What a tool does. These are ACP's words, from which an editor picks an icon. Subagents are `think`. */
export type ToolKind = "read" | "search" | "edit" | "execute" | "think" | "other";

export type AgentEvent = { subagent?: string } & (
  | { type: "request"; model: string; request: ModelRequest }
  | { type: "text"; text: string }
  | { type: "reply"; reply: ModelReply; miss?: CacheMiss }
  | { type: "call"; call: ToolCall; kind: ToolKind }
  | { type: "result"; result: ToolMessage }
  | { type: "edit"; file: string; before: string; after: string }
  | { type: "warning"; text: string }
  | { type: "exit"; exit: Exit }
);

export type Observer = (event: AgentEvent) => void;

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

/** Thrown from anywhere inside a turn to end it with a named exit. */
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
