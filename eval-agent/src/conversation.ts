/** The messages of a conversation, in a form that fits every protocol and is saved as JSON for `--resume`. */
export interface ToolCall {
  id: string;
  name: string;
  /** JSON as the model wrote it, which may be malformed. */
  arguments: string;
}

interface UserMessage {
  role: "user";
  text: string;
  /** What the user typed, without notices. Absent from a message that the harness wrote. */
  prompt?: string;
}

export interface AssistantMessage {
  role: "assistant";
  text: string;
  calls: ToolCall[];
  /** The reply as its provider gave it, with any signed reasoning, which must go back unchanged. */
  native?: unknown[];
  chatReasoning?: ChatReasoning;
}

/** Reasoning that came over Chat Completions. Unlike `native`, it is still needed after the prompt has changed. */
export interface ChatReasoning {
  /** The model that gave it. */
  model: string;
  /** Fields of the message. */
  message: { reasoning_content?: string; reasoning_details?: { type: string; [field: string]: unknown }[] };
  /** Fields of each call, in order. */
  calls: { extra_content?: unknown }[];
}

export interface ToolMessage {
  role: "tool";
  call: ToolCall;
  text: string;
  failed: boolean;
}

export type Message = UserMessage | AssistantMessage | ToolMessage;

/** Kept to size the next request and to explain a cache miss. `model`, `tools` and `system` are digests. */
export interface LastRequest {
  model: string;
  tools: string;
  system: string;
  /** Messages sent; 0 once a summary has replaced them. */
  messages: number;
  tokens: number;
  time: number;
  /** How long the provider was asked to keep the prompt. */
  keepMs: number;
}

/** All that must survive for a conversation to be resumed. A message is never changed once it has been sent. */
export interface Conversation {
  id: string;
  mode?: string;
  /** The workspace, instructions and memory as they were at the start. Later changes arrive as notices. */
  context: string;
  messages: Message[];
  /** The paths that the model has been shown. */
  listed: string[];
  /** The digest of each file as the model last saw it. */
  seen: Record<string, string>;
  openFiles: string[];
  /** How many tool results have been cut. The next one gets the following number. */
  cutResults: number;
  last?: LastRequest;
}

export function newConversation(id: string, context = ""): Conversation {
  return { id, context, messages: [], listed: [], seen: {}, openFiles: [], cutResults: 0 };
}

/** Adds notices from the harness to a message that has not been sent yet, which leaves the cached prefix alone. */
export function withNotices(text: string, notices: string[]): string {
  return [text, ...notices.map((notice) => `<notice>${notice}</notice>`)].filter(Boolean).join("\n\n");
}

/** Gives a result to every call that lacks one. Every provider rejects a call with no result. */
export function closeOpenCalls(messages: Message[], why: string): void {
  const at = messages.findLastIndex(({ role }) => role === "assistant");
  const reply = messages[at];
  if (reply?.role !== "assistant") return;
  for (const call of reply.calls.slice(messages.length - at - 1)) {
    messages.push({ role: "tool", call, text: `Error: ${why}`, failed: true });
  }
}

/** Signed reasoning is valid only after the very prompt that led to it, so it is removed when that prompt changes. */
export function withoutReasoning(messages: Message[]): Message[] {
  return messages.map((message) => (message.role === "assistant" ? { ...message, native: undefined } : message));
}

/** A call's arguments for the protocols that take only an object. */
export function argumentsOf(call: ToolCall): Record<string, unknown> {
  try {
    return { ...JSON.parse(call.arguments) };
  } catch {
    return {};
  }
}

/** Uses the usual rule of thumb of four bytes to a token, which avoids bundling a tokenizer. */
export function estimateTokens(value: unknown): number {
  return Math.ceil(Buffer.byteLength(JSON.stringify(value)) / 4);
}
