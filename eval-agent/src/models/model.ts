import type { AssistantMessage, Message } from "../conversation.ts";
import { messageOf } from "../errors.ts";
import type { EFFORTS } from "../settings.ts";
import type { ToolSchema } from "../tools/tool.ts";
import type { CacheTerms } from "./cache.ts";
import type { Profile } from "./profiles.ts";

export type Effort = (typeof EFFORTS)[number];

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

export interface ModelReply {
  message: AssistantMessage;
  usage: Usage;
  stop: "complete" | "output-limit" | "refused";
}

export interface StreamListener {
  signal: AbortSignal;
  onText(text: string): void;
}

/** What a protocol is told of the model that it speaks to. */
export interface ModelChoice {
  name: string;
  profile: Profile;
  effort?: Effort;
  cache: CacheTerms;
  websocket: boolean;
}

/** What each protocol's `connect` gives. */
export interface Connection {
  respond(request: ModelRequest, listener: StreamListener): Promise<ModelReply>;
  close?(): void;
}

export type Model = ModelChoice & Connection;

/** A reply that began and did not end. Nothing has acted on it, so it is safe to ask again. */
export class BrokenReply extends Error {
  constructor(cause: unknown = "the stream ended early") {
    super(`The model's reply broke off: ${messageOf(cause)}.`);
  }
}

export async function* unbroken<T>(stream: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* stream;
  } catch (error) {
    throw new BrokenReply(error);
  }
}

/** Joins neighbours of one role, for the protocols in which the roles alternate. */
export function alternating<Role, Part>(turns: { role: Role; parts: Part[] }[]): { role: Role; parts: Part[] }[] {
  const joined: typeof turns = [];
  for (const { role, parts } of turns) {
    const last = joined.at(-1);
    if (last?.role === role) last.parts.push(...parts);
    else joined.push({ role, parts: [...parts] });
  }
  return joined;
}
