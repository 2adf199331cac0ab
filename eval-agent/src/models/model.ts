import type { AssistantMessage, Message } from "../conversation.ts";
import type { ToolSchema } from "../tools/tool.ts";

export interface ModelRequest {
  system: string;
  tools: ToolSchema[];
  messages: Message[];
}

export interface Usage {
  /** All input tokens, whether cached or not. */
  input: number;
  cached: number;
  output: number;
}

export interface Reply {
  message: AssistantMessage;
  usage: Usage;
  stop: "complete" | "output-limit" | "refused";
}

export interface Listener {
  signal: AbortSignal;
  onText(text: string): void;
}

export interface Model {
  respond(request: ModelRequest, listener: Listener): Promise<Reply>;
}
