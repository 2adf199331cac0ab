export interface ToolCall {
  id: string;
  name: string;
  /** JSON as the model wrote it, which may be malformed. */
  arguments: string;
}

export interface UserMessage {
  role: "user";
  text: string;
}

export interface AssistantMessage {
  role: "assistant";
  text: string;
  calls: ToolCall[];
  /** The reply as its provider gave it. Signed reasoning must go back unchanged, and only to the model that wrote it. */
  native?: { model: string; parts: unknown[] };
}

export interface ToolMessage {
  role: "tool";
  call: ToolCall;
  text: string;
  failed: boolean;
}

export type Message = UserMessage | AssistantMessage | ToolMessage;
