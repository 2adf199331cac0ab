/**
 * One WebSocket for a conversation. The server remembers the last response only while the socket lives, so a request
 * that extends that response sends just its new items, and any other, or the first on a new socket, sends them all.
 */
import { isDeepStrictEqual } from "node:util";
import type OpenAI from "openai";
import type * as api from "openai/resources/responses/responses";
import { ResponsesWS } from "openai/resources/responses/ws";

/** How long to try to connect before falling back to HTTP. */
const HANDSHAKE_MS = 5000;
/** The same as the SDK's timeout for HTTP. Without it, a socket lost while a laptop slept would hang for ever. */
const SILENCE_MS = 600_000;
/** Past this, a NAT or proxy may have silently dropped the socket. Reconnecting is faster than finding out. */
const IDLE_MS = 240_000;
/** After a new socket fails, HTTP is used for this long, so that not every round pays for a failed attempt. */
const HTTP_AFTER_FAILURE_MS = 600_000;
const LAST_EVENTS = new Set(["response.completed", "response.incomplete", "response.failed"]);

export type ResponsesRequest = Omit<api.ResponseCreateParamsBase, "input" | "stream"> & {
  input: api.ResponseInputItem[];
};

type Read = (events: AsyncIterable<api.ResponseStreamEvent>) => Promise<api.Response>;

interface ResponsesSocket {
  /** Returns nothing when HTTP should be used instead. HTTP then reports or retries any error from the provider. */
  send(body: ResponsesRequest, read: Read, signal: AbortSignal): Promise<api.Response | undefined>;
  close(): void;
}

export function responsesSocket(client: OpenAI): ResponsesSocket {
  let socket: ResponsesWS | undefined;
  let known: { id: string; items: unknown[]; time: number } | undefined;
  let httpUntil = 0;

  function close(): void {
    socket?.socket.platformSocket.terminate();
    socket = known = undefined;
  }

  async function exchange(body: ResponsesRequest, read: Read, signal: AbortSignal): Promise<api.Response> {
    // An error between requests needs a listener; the next request finds the socket closed.
    socket ??= new ResponsesWS(client, { handshakeTimeout: HANDSHAKE_MS }).on("error", () => {});
    const onlyNewItems =
      known && isDeepStrictEqual(body.input.slice(0, known.items.length), known.items)
        ? { previous_response_id: known.id, input: body.input.slice(known.items.length) }
        : {};
    const response = await read(eventsOf(socket, { ...body, ...onlyNewItems, type: "response.create" }, signal));
    known = { id: response.id, items: [...body.input, ...response.output], time: Date.now() };
    return response;
  }

  return {
    close,
    async send(body, read, signal) {
      if (known && Date.now() - known.time > IDLE_MS) close();
      while (Date.now() >= httpUntil) {
        const isNew = socket === undefined;
        try {
          return await exchange(body, read, signal);
        } catch {
          close();
          signal.throwIfAborted();
          if (isNew) httpUntil = Date.now() + HTTP_AFTER_FAILURE_MS;
        }
      }
      return undefined;
    },
  };
}

async function* eventsOf(
  socket: ResponsesWS,
  request: api.ResponsesClientEvent,
  signal: AbortSignal,
): AsyncGenerator<api.ResponseStreamEvent> {
  const end = (): void => socket.socket.platformSocket.terminate();
  const silence = setTimeout(end, SILENCE_MS);
  signal.addEventListener("abort", end);
  try {
    const stream = socket.stream();
    socket.send(request);
    for await (const event of stream) {
      silence.refresh();
      if (event.type === "error") throw event.error;
      if (event.type !== "message") continue;
      yield event.message;
      if (LAST_EVENTS.has(event.message.type)) return;
    }
  } finally {
    clearTimeout(silence);
    signal.removeEventListener("abort", end);
  }
}
