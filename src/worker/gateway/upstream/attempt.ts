/** One attempt at a provider. All that leaves this file has had the key taken out. */
import type { Readable } from "node:stream";
import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import { messageOf } from "../../../util/errors.ts";
import { countOf, type Json, objectOf, objectsOf, parseObject, stringOf } from "../json.ts";
import type { Protocol, StreamEvent, Streaming } from "../protocols/protocol.ts";
import { BLANK_TAPE, createTaper, type Tape } from "../replay/tape.ts";
import type { Provider, ServedModel } from "../settings.ts";

export interface Outbound {
  target: ServedModel;
  protocol: Protocol;
  body: Json;
  stream: boolean;
  /** The few of the agent's headers that choose features. */
  headers: Record<string, string>;
  /** Told of the answer's headers that an agent may see, before any of its events. */
  onHeaders?(headers: Record<string, string>): void;
}

export interface Failure {
  /** 0 where no HTTP answer came, or it broke off. */
  status: number;
  message: string;
  body: string;
  retryAfterMs?: number;
  /** No connection was made, so the provider never had the request. */
  unsent?: boolean;
}

export interface UpstreamAttempt {
  /** As far as it came. */
  reply: Json;
  /** Empty unless the provider streamed. */
  events: Tape;
  /** Characters of text, reasoning and tool calls in those events. */
  generated: number;
  durationMs: number;
  failure?: Failure;
}

/** Called with each event at once, and with the characters generated up to it. */
export type OnEvent = (event: StreamEvent, generated: number) => void;

const SILENCE_MS = 600_000;
const SHOWN_HEADER = /^(?:(?:x|anthropic)-ratelimit-|(?:x-)?request-id$)/;
const MAX_COMMENTS = 16;
const STATUS_BY_KIND: [RegExp, number][] = [
  [/rate_limit|insufficient_quota/, 429],
  [/overloaded|slow_down/, 529],
  [/server_error|api_error|timeout/, 500],
];

export async function attempt(
  dispatcher: Dispatcher,
  outbound: Outbound,
  signal: AbortSignal,
  onEvent?: OnEvent,
): Promise<UpstreamAttempt> {
  const { target, protocol } = outbound;
  const startedAt = Date.now();
  const whole = (reply: Json, failure?: Failure): UpstreamAttempt => ({
    reply,
    events: BLANK_TAPE,
    generated: 0,
    durationMs: Date.now() - startedAt,
    failure,
  });
  const url = urlOf(outbound);
  try {
    const { statusCode, headers, body } = await dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: "POST",
      headers: { ...headersOf(outbound), "content-type": "application/json" },
      // Written afresh, so that the provider reads exactly the fields that were checked.
      body: Buffer.from(JSON.stringify(protocol.outbound(outbound.body, target.model, outbound.stream))),
      headersTimeout: SILENCE_MS,
      bodyTimeout: SILENCE_MS,
      signal,
    });
    const shown = Object.entries(headers).filter(([name]) => SHOWN_HEADER.test(name));
    outbound.onHeaders?.(
      Object.fromEntries(shown.map(([name, value]) => [name, withoutKey(target.provider, `${value}`)])),
    );
    if (statusCode === 200 && protocol.streaming && headers["content-type"]?.includes("text/event-stream"))
      return await readStream(body, createReader(target.provider, protocol.streaming, startedAt, onEvent));
    const text = withoutKey(target.provider, await body.text());
    const reply = parseObject(text);
    if (statusCode !== 200) return whole({}, { ...failureOf(statusCode, text), retryAfterMs: retryAfterOf(headers) });
    if (!reply) return whole({}, failureOf(0, `the answer is not JSON: ${text}`));
    const isAnswer = reply.usage || protocol.isAnswer?.(reply) !== false;
    return whole(reply, failureIn(reply) ?? (isAnswer ? undefined : failureOf(502, text)));
  } catch (error) {
    const cause = withoutKey(target.provider, messageOf(error) || stringOf(objectOf(error).code));
    return whole({}, { ...failureOf(0, cause), unsent: failedToConnect(error) });
  }
}

function failedToConnect(error: unknown): boolean {
  const { syscall, code } = objectOf(error);
  return (
    error instanceof AggregateError ||
    code === "UND_ERR_CONNECT_TIMEOUT" ||
    /^(connect|getaddrinfo)$/.test(stringOf(syscall))
  );
}

export function urlOf({ target, protocol, stream }: Outbound): URL {
  const path = protocol.path(target.model, stream);
  const translated = target.provider.dialect === "gemini" && !path.startsWith("/models/");
  return new URL(`${target.provider.url}${translated ? "/openai" : ""}${path}`);
}

export function headersOf({ target, protocol, headers }: Outbound): Record<string, string> {
  const { key, dialect } = target.provider;
  const version: Record<string, string> = protocol.endpoint === "messages" ? { "anthropic-version": "2023-06-01" } : {};
  if (!key) return { ...version, ...headers };
  if (protocol.path("", false).startsWith("/models/")) return { ...headers, "x-goog-api-key": key };
  if (protocol.endpoint === "messages" && dialect === "anthropic") return { ...version, ...headers, "x-api-key": key };
  return { ...version, ...headers, authorization: `Bearer ${key}` };
}

export interface StreamReader {
  read(event: StreamEvent): void;
  /** The stream has ended, in order or with this error. */
  end(error?: unknown): void;
  /** Resolves with the last event, so that a call is on record before the agent can send its next. */
  done: Promise<UpstreamAttempt>;
}

export function createReader(
  provider: Provider,
  streaming: Streaming,
  startedAt: number,
  onEvent?: OnEvent,
): StreamReader {
  const sofar = { reply: {}, generated: 0 };
  const taper = createTaper();
  let resolve: ((whole: UpstreamAttempt) => void) | undefined;
  const finish = (failure?: Failure): void => {
    resolve?.({ ...sofar, events: taper.finish(), durationMs: Date.now() - startedAt, failure });
    resolve = undefined;
  };
  return {
    done: new Promise((settle) => {
      resolve = settle;
    }),
    read({ name, data, comments }) {
      if (!resolve) return;
      const event = {
        name,
        data: withoutKey(provider, data),
        comments: comments?.map((text) => withoutKey(provider, text)),
      };
      const parsed = parseObject(event.data) ?? {};
      const failure = failureIn(parsed);
      // An error that comes first is held back, so that the call can still be retried.
      if (failure && taper.length === 0) return finish(failure);
      sofar.generated += streaming.fold(sofar.reply, parsed);
      taper.add({ name, data: event.data, comments: event.comments, atMs: Date.now() - startedAt });
      onEvent?.(event, sofar.generated);
      if (failure || streaming.isLast(event, parsed)) finish(failure);
    },
    end(error) {
      const cause = error ? withoutKey(provider, messageOf(error)) : "it ended early";
      const failure = failureOf(0, `the stream broke off: ${cause}`);
      finish(!error && streaming.isWhole?.(sofar.reply) ? undefined : failure);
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

/** An error inside an answer whose HTTP status was 200. */
function failureIn(data: Json): Failure | undefined {
  const choice = objectsOf(data.choices).find(({ finish_reason }) => finish_reason === "error");
  const error =
    data.error ?? objectOf(data.response).error ?? (data.type === "error" ? data : (choice?.error ?? choice));
  if (!error) return undefined;
  const { code, type } = objectOf(error);
  const stated = countOf(data.status) || countOf(code);
  const status =
    stated >= 400 && stated < 600 ? stated : STATUS_BY_KIND.find(([kind]) => kind.test(`${code} ${type}`))?.[1];
  return failureOf(status ?? 400, JSON.stringify({ type: "error", error }));
}

function failureOf(status: number, body: string): Failure {
  const parsed = parseObject(body);
  const said = stringOf(objectOf(parsed?.error).message ?? parsed?.error ?? parsed?.message) || body;
  return { status, body, message: `${status ? `HTTP ${status}: ` : ""}${said.slice(0, 500)}` };
}

export function failed(failure: Failure): UpstreamAttempt {
  return { reply: {}, events: BLANK_TAPE, generated: 0, durationMs: 0, failure };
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
