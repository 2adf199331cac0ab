import type { IncomingHttpHeaders } from "node:http";
import { z } from "zod";
import type { ProviderAccount } from "./account.ts";
import type { ScriptedAnswer, ScriptedConversation, ScriptedMessage } from "./conversation.ts";
import type { CacheRule, PromptBlock } from "./prompt-cache.ts";

export interface HttpRequest {
  url: URL;
  headers: IncomingHttpHeaders;
  body: unknown;
}

export interface SentEvent {
  event?: string;
  data: object | string;
}

/** A request that the provider would take. */
export interface Accepted {
  conversation: ScriptedConversation;
  blocks: PromptBlock[];
  cache: CacheRule;
  /** The most tokens that the answer may hold, if the request says. */
  maxOutput?: number;
  stream: boolean;
  /** Set for a request that only fills the cache. */
  silent?: boolean;
  whole(answer: ScriptedAnswer): object;
  events(answer: ScriptedAnswer): SentEvent[];
}

/** How one provider takes a key and words an error. */
export interface Vendor {
  keyOf(request: Omit<HttpRequest, "body">): string | undefined;
  wrongKey: ProviderError;
  errorBody(refusal: ProviderError): object;
}

export interface ProviderProtocol {
  vendor: Vendor;
  path: RegExp;
  /** Throws a Refusal for a request that the provider would reject. */
  accept(request: HttpRequest, account: ProviderAccount): Accepted;
}

export class ProviderError extends Error {
  readonly status: number;
  readonly code: string | undefined;
  retryAfterS?: number;

  constructor(message: string, status = 400, code?: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw new ProviderError(message);
}

/** Parameters that are valid, but that change nothing in a scripted answer. */
export function ignored(names: string): Record<string, z.ZodOptional<z.ZodUnknown>> {
  return Object.fromEntries(names.split(" ").map((name) => [name, z.unknown().optional()]));
}

export function parseBody<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const parsed = schema.safeParse(body);
  if (parsed.success) return parsed.data;
  throw new ProviderError(
    parsed.error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`).join("; "),
  );
}

export function demandUnique(names: string[], what: string): void {
  const seen = new Set<string>();
  for (const name of names) {
    demand(!seen.has(name), `${what} must be unique, but ${name} is repeated.`);
    seen.add(name);
  }
}

/** Each call has one result, and the results come straight after the message that made the calls. */
export function demandPairedCalls(messages: ScriptedMessage[]): void {
  let open = new Set<string>();
  const demandNoneOpen = (): void =>
    demand(open.size === 0, `Tool calls must be followed by their results. None was found for: ${[...open]}.`);
  for (const message of messages) {
    if (message.role === "tool")
      demand(open.delete(message.callId), `The tool result for ${message.callId} does not follow a call with that id.`);
    else {
      demandNoneOpen();
      open = new Set(message.role === "assistant" ? message.calls.map(({ id }) => id) : []);
    }
  }
  demandNoneOpen();
}

/** The text of content that is a string or a list of parts. */
export function textOf(content: string | { text?: string }[] | null | undefined): string {
  return typeof content === "string" ? content : (content ?? []).flatMap(({ text }) => text ?? []).join("\n");
}

export function jsonOf(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    throw new ProviderError("The request's body is not valid JSON.");
  }
}
