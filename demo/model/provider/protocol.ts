/** What every protocol implements, and the checks that they share. */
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

/** A valid request, with the functions that put its answer into the same protocol. */
export interface AcceptedRequest {
  conversation: ScriptedConversation;
  blocks: PromptBlock[];
  cache: CacheRule;
  /** The most tokens that the answer may hold, if the request says. */
  maxOutput?: number;
  stream: boolean;
  /** Set where it asks for OpenAI's flex tier. */
  isFlex?: boolean;
  /** Set for a request that needs no reply from the script: embeddings, or one that only fills the cache. */
  skipsScript?: boolean;
  toJson(answer: ScriptedAnswer): object;
  toEvents(answer: ScriptedAnswer): SentEvent[];
}

/** Where one provider expects the key, and how it formats an error. */
export interface Vendor {
  keyOf(request: Omit<HttpRequest, "body">): string | undefined;
  wrongKey: ProviderError;
  errorBody(refusal: ProviderError): object;
}

export interface ProviderProtocol {
  vendor: Vendor;
  path: RegExp;
  /** Throws a ProviderError for a request that the provider would reject. */
  accept(request: HttpRequest, account: ProviderAccount): AcceptedRequest;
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

export function rejectUnless(condition: unknown, message: string): asserts condition {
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

export function checkUnique(names: string[], what: string): void {
  const seen = new Set<string>();
  for (const name of names) {
    rejectUnless(!seen.has(name), `${what} must be unique, but ${name} is repeated.`);
    seen.add(name);
  }
}

/** Each call has one result, and the results come straight after the message that made the calls. */
export function checkPairedCalls(messages: ScriptedMessage[]): void {
  let open = new Set<string>();
  const checkNoneOpen = (): void =>
    rejectUnless(open.size === 0, `Tool calls must be followed by their results. None was found for: ${[...open]}.`);
  for (const message of messages) {
    if (message.role === "tool")
      rejectUnless(
        open.delete(message.callId),
        `The tool result for ${message.callId} does not follow a call with that id.`,
      );
    else {
      checkNoneOpen();
      open = new Set(message.role === "assistant" ? message.calls.map(({ id }) => id) : []);
    }
  }
  checkNoneOpen();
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
