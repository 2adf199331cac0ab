/** What the loop asks of a model, whatever the protocol, and helpers that the protocols share. */
import type { AssistantMessage, Message } from "../conversation.ts";
import { messageOf } from "../errors.ts";
import type { Effort } from "../settings.ts";
import type { CacheTerms, Profile } from "./profiles.ts";

/** What the model is told about a tool. */
export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  system: string;
  tools: ToolSchema[];
  messages: Message[];
}

export interface ReplyUsage {
  /** All input tokens, whether cached or not. */
  input: number;
  cached: number;
  output: number;
}

export interface ModelReply {
  message: AssistantMessage;
  usage: ReplyUsage;
  stop: "complete" | "output-limit" | "refused";
}

/** A model and the settings to call it with, before any SDK is loaded. */
export interface ModelChoice {
  name: string;
  profile: Profile;
  effort?: Effort;
  cache: CacheTerms;
  websocket: boolean;
}

/** What each protocol's `connect` returns. */
export interface ModelConnection {
  respond(request: ModelRequest, listener: { signal: AbortSignal; onText(text: string): void }): Promise<ModelReply>;
  close?(): void;
}

export type Model = ModelChoice & ModelConnection;

/** A reply that began and did not end. Nothing has acted on it, so it is safe to ask again. */
export class BrokenReply extends Error {
  constructor(cause: unknown = "the stream ended early") {
    super(`The model's reply broke off: ${messageOf(cause)}.`);
  }
}

export async function* catchBrokenStream<T>(stream: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* stream;
  } catch (error) {
    throw new BrokenReply(error);
  }
}

/** Joins consecutive messages of one role, for the protocols in which the roles must alternate. */
export function mergeSameRole<Role, Part>(turns: { role: Role; parts: Part[] }[]): { role: Role; parts: Part[] }[] {
  const joined: typeof turns = [];
  for (const { role, parts } of turns) {
    const last = joined.at(-1);
    if (last?.role === role) last.parts.push(...parts);
    else joined.push({ role, parts: [...parts] });
  }
  return joined;
}
