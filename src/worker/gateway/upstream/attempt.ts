/** One attempt to get an answer from a provider. The key is removed from everything that this file returns. */
import type { Readable } from "node:stream";
import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import { messageOf } from "../../../util/errors.ts";
import { countOf, type Json, objectOf, parseObject, stringOf } from "../json.ts";
import type { Protocol, StreamEvent, Streaming } from "../protocols/protocol.ts";
import { createEventPacker, NO_EVENTS, type PackedEvents } from "../replay/packed-events.ts";
import type { Provider, ServedModel } from "../settings.ts";
import { type Failure, failureIn, failureOf } from "./failures.ts";
import { longestSilenceMs, withTier } from "./service-tier.ts";

export interface ProviderRequest {
  model: ServedModel;
  protocol: Protocol;
  body: Json;
  stream: boolean;
  /** The few of the agent's headers that choose features. */
  headers: Record<string, string>;
}

export interface UpstreamAttempt {
  /** As much of the answer as came. */
  reply: Json;
  /** Empty unless the provider streamed. */
  events: PackedEvents;
  /** Characters of text, reasoning and tool calls in those events. */
  generated: number;
  durationMs: number;
  failure?: Failure;
}

export interface AttemptListener {
  /** Told of the answer's headers that an agent may see, before any of its events. */
  onHeaders?(headers: Record<string, string>): void;
  /** Told of each event at once, and of the characters generated up to it. */
  onEvent?(event: StreamEvent, generated: number): void;
}

export type OnEvent = AttemptListener["onEvent"];

const SHOWN_HEADER = /^(?:(?:x|anthropic)-ratelimit-|(?:x-)?request-id$)/;
/** A host may send keep-alive comments for minutes, so only the last few before each event are kept. */
const MAX_COMMENTS = 16;

export function unstreamed(reply: Json, durationMs: number, failure?: Failure): UpstreamAttempt {
  return { reply, events: NO_EVENTS, generated: 0, durationMs, failure };
}

export async function attemptOverHttp(
  dispatcher: Dispatcher,
  request: ProviderRequest,
  signal: AbortSignal,
  { onHeaders, onEvent }: AttemptListener,
): Promise<UpstreamAttempt> {
  const { model, protocol } = request;
  const { provider } = model;
  const startedAt = Date.now();
  const failed = (failure: Failure): UpstreamAttempt => unstreamed({}, Date.now() - startedAt, failure);
  const url = urlOf(request);
  try {
    const { statusCode, headers, body } = await dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: "POST",
      headers: { ...headersOf(request), "content-type": "application/json" },
      // Written afresh, so that the provider reads exactly the fields that were checked.
      body: Buffer.from(
        JSON.stringify(protocol.providerBody(withTier(request, request.body), model.id, request.stream)),
      ),
      headersTimeout: longestSilenceMs(request),
      bodyTimeout: longestSilenceMs(request),
      signal,
    });
    const shown = Object.entries(headers).filter(([name]) => SHOWN_HEADER.test(name));
    onHeaders?.(Object.fromEntries(shown.map(([name, value]) => [name, withoutKey(provider, `${value}`)])));
    if (statusCode === 200 && protocol.streaming && headers["content-type"]?.includes("text/event-stream"))
      return await readStream(body, createStreamReader(provider, protocol.streaming, startedAt, onEvent));
    const text = withoutKey(provider, await body.text());
    const reply = parseObject(text);
    if (statusCode !== 200) return failed({ ...failureOf(statusCode, text), retryAfterMs: retryAfterOf(headers) });
    if (!reply) return failed(failureOf(0, `the answer is not JSON: ${text}`));
    const isAnswer = reply.usage || protocol.isAnswer?.(reply) !== false;
    return unstreamed(reply, Date.now() - startedAt, failureIn(reply) ?? (isAnswer ? undefined : failureOf(502, text)));
  } catch (error) {
    const cause = withoutKey(provider, messageOf(error) || stringOf(objectOf(error).code));
    return failed({ ...failureOf(0, cause), unsent: failedToConnect(error) });
  }
}

function failedToConnect(error: unknown): boolean {
  const { syscall, code } = objectOf(error);
  const failedAtConnect = code === "UND_ERR_CONNECT_TIMEOUT" || syscall === "connect" || syscall === "getaddrinfo";
  // Node gives an AggregateError when each of a host's addresses refused.
  return failedAtConnect || error instanceof AggregateError;
}

export function urlOf({ model, protocol, stream }: ProviderRequest): URL {
  const path = protocol.path(model.id, stream);
  // Gemini serves OpenAI's protocols under /openai.
  const isCompatible = model.provider.dialect === "gemini" && !path.startsWith("/models/");
  return new URL(`${model.provider.url}${isCompatible ? "/openai" : ""}${path}`);
}

export function headersOf({ model, protocol, headers }: ProviderRequest): Record<string, string> {
  const { key, dialect } = model.provider;
  const version: Record<string, string> = protocol.endpoint === "messages" ? { "anthropic-version": "2023-06-01" } : {};
  if (!key) return { ...version, ...headers };
  if (protocol.path("").startsWith("/models/")) return { ...headers, "x-goog-api-key": key };
  if (protocol.endpoint === "messages" && dialect === "anthropic") return { ...version, ...headers, "x-api-key": key };
  return { ...version, ...headers, authorization: `Bearer ${key}` };
}

interface StreamReader {
  /** Resolves with the last event, so that a call is on record before the agent can send its next. */
  done: Promise<UpstreamAttempt>;
  read(event: StreamEvent): void;
  /** The stream has ended, in order or with this error. */
  end(error?: unknown): void;
}

/** Folds a stream's events into a reply, whether they come over HTTP or a WebSocket. */
export function createStreamReader(
  provider: Provider,
  streaming: Streaming,
  startedAt: number,
  onEvent: OnEvent,
): StreamReader {
  const reply = {};
  const events = createEventPacker();
  let generated = 0;
  let resolve: ((attempt: UpstreamAttempt) => void) | undefined;
  const clean = (text: string): string => withoutKey(provider, text);
  const finish = (failure?: Failure): void => {
    resolve?.({ reply, generated, events: events.finish(), durationMs: Date.now() - startedAt, failure });
    resolve = undefined;
  };
  return {
    done: new Promise<UpstreamAttempt>((settle) => {
      resolve = settle;
    }),
    read({ name, data, comments }: StreamEvent) {
      if (!resolve) return;
      const event = { name, data: clean(data), comments: comments?.map(clean), atMs: Date.now() - startedAt };
      const parsed = parseObject(event.data) ?? {};
      const failure = failureIn(parsed);
      // An error that comes first is held back, so that the call can still be retried.
      if (failure && events.isEmpty()) return finish(failure);
      generated += streaming.fold(reply, parsed);
      events.add(event);
      onEvent?.(event, generated);
      if (failure || streaming.isLast(event, parsed)) finish(failure);
    },
    end(error?: unknown): void {
      const cause = error ? clean(messageOf(error)) : "it ended early";
      finish(!error && streaming.isWhole?.(reply) ? undefined : failureOf(0, `the stream broke off: ${cause}`));
    },
  };
}

function readStream(body: Readable, reader: StreamReader): Promise<UpstreamAttempt> {
  let comments: string[] | undefined;
  const parser = createParser({
    onComment(text) {
      comments = [...(comments ?? []), text].slice(-MAX_COMMENTS);
    },
    onEvent({ event, data }) {
      reader.read({ name: event, data, comments });
      comments = undefined;
    },
  });
  const decoder = new TextDecoder();
  body.on("data", (chunk: Buffer) => parser.feed(decoder.decode(chunk, { stream: true })));
  body.on("end", () => reader.end());
  body.on("error", reader.end);
  return reader.done;
}

function retryAfterOf(headers: Record<string, unknown>): number | undefined {
  const after = stringOf(headers["retry-after"]);
  return countOf(Number(headers["retry-after-ms"]) || Number(after) * 1000 || Date.parse(after) - Date.now());
}

/** Providers quote a key that they reject, whole or starred in the middle. A short one is a placeholder word. */
function withoutKey({ key }: Provider, text: string): string {
  if (!key || key.length < 12 || !text.includes(key.slice(0, 3))) return text;
  return text
    .replaceAll(key, "[key]")
    .replace(/(?<![\w-])([\w-]{3,20})\*{3,}([\w-]{2,8})/g, (whole, start: string, end: string) =>
      key.startsWith(start) && key.endsWith(end) ? "[key]" : whole,
    );
}
