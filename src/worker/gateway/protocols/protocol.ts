/** What the gateway's core needs to know of a provider's API. Adapters are pure, and never throw on any JSON. */
import type { Endpoint } from "../../../domain/policy/model-access.ts";
import { isObject, type Json, parseObject, stringOf } from "../json.ts";

export interface Protocol {
  endpoint: Endpoint;
  /** Below the provider's versioned base URL. */
  path(model: string, stream?: boolean): string;
  /** Whether a call generates text, only reads it, or only counts it for free. */
  work: "generates" | "reads" | "counts";
  /** Whether a request can ask for a tier, as `service_tier`. */
  hasServiceTier?: boolean;
  prompt(body: Json): Prompt;
  /** Matches the dotted paths of the fields that the model never sees, such as a session's id. */
  hiddenFromModel: RegExp;
  /** The names of what the request asks the provider to run, fetch or recall. */
  providerTools(body: Json): string[];
  providerBody(body: Json, model: string, stream: boolean): Json;
  answer(reply: Json): ModelAnswer;
  /** Whether a reply has the form of an answer at all. Some hosts refuse with status 200 and a body of their own. */
  isAnswer?(reply: Json): boolean;
  /** A request of the gateway's own. Its limit on tokens goes in the same field as in the request `like`. */
  question(system: string, prompt: string, maxTokens: number, like?: Json): Json;
  withUserMessage(body: Json, text: string): Json;
  streaming?: Streaming;
}

/** What a request asks of the model. */
export interface Prompt {
  parts: ConversationPart[];
  /** The most tokens that one answer may have; 0 where the request does not say. */
  maxOutput: number;
  /** How many answers it asks for; 0 where the request does not say. */
  choices: number;
}

/** One message, tool call or tool result of a conversation. */
export interface ConversationPart {
  role: "system" | "user" | "assistant" | "tool";
  value: unknown;
  /** The call that a tool result belongs to. */
  callId?: string;
}

/** Counted alike for every provider: `input` includes `cached` and `written`, and `output` includes `reasoning`. */
export interface TokenUsage {
  input: number;
  cached: number;
  written: number;
  /** The part of `written` that is kept for an hour, at a higher price. */
  writtenForAnHour?: number;
  output: number;
  reasoning: number;
  webSearches?: number;
}

export interface ModelAnswer {
  version: string;
  /** Absent where the provider did not say. */
  usage?: TokenUsage;
  serviceTier?: string;
  text: string;
  reasoning: string;
  toolCalls: { id: string; name: string; input: Json }[];
}

export interface Streaming {
  /** Adds an event to the reply that a request with no streaming would have had. Returns the characters generated. */
  fold(reply: Json, event: Json): number;
  /** Events that fold to `reply`. */
  unfold(reply: Json): StreamEvent[];
  isLast(event: StreamEvent, data: Json): boolean;
  /** Whether a stream that ended with no last event is whole all the same. */
  isWhole?(reply: Json): boolean;
  /** Whether an event is there only because the gateway asked for it. */
  isExtra?(event: StreamEvent, body: Json): boolean;
}

export interface StreamEvent {
  /** The comment lines that came before it, which some hosts send to keep a connection open. */
  comments?: string[];
  name?: string;
  data: string;
}

/** Whether the conversation holds an earlier answer of the model's. */
export function holdsAnswer({ parts }: Prompt): boolean {
  return parts.some(({ role }) => role === "assistant");
}

export function typedEvent(event: Json): StreamEvent {
  return { name: stringOf(event.type), data: JSON.stringify(event) };
}

/** A tool call's arguments as an object, whatever the model wrote. */
export function argumentsOf(value: unknown): Json {
  return isObject(value) ? value : (parseObject(stringOf(value)) ?? { input: value ?? "" });
}

/** Text in two pieces, so that a replayed stream still tests the code that joins them. */
export function halves(text: string): string[] {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}

/** Those of `keys` that the request sets. */
export function keysSet(body: Json, keys: readonly string[]): string[] {
  return keys.filter((key) => body[key] != null && body[key] !== false && JSON.stringify(body[key]) !== "[]");
}

/** The text of a part, for a person to read. */
export function plainText(value: unknown): string {
  if (Array.isArray(value)) return value.map(plainText).join("\n");
  if (!isObject(value)) return String(value ?? "");
  const inner = value.text ?? value.content ?? value.output ?? value.functionResponse ?? value.response;
  if (inner !== undefined) return plainText(inner);
  return /image|audio|file|document/.test(stringOf(value.type)) || value.inlineData
    ? "[attachment]"
    : JSON.stringify(value);
}
