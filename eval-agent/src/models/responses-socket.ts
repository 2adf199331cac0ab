/**
 * One WebSocket for a conversation. The server remembers the last response only while the socket lives, so a request
 * that extends that response sends just its new items, and any other, or the first on a new socket, sends them all.
 */
import { isDeepStrictEqual } from "node:util";
import type OpenAI from "openai";
import type { Response, ResponseStreamEvent, ResponsesClientEvent } from "openai/resources/responses/responses";
import { ResponsesWS } from "openai/resources/responses/ws";
import type { ResponsesBody } from "./responses.ts";

const HANDSHAKE_MS = 5000;
/** The SDK's own limit for HTTP. A socket that a sleeping laptop lost says nothing for ever. */
const SILENCE_MS = 600_000;
/** Past this, a NAT or proxy may have dropped the socket without a word. A new one costs less than finding out. */
const IDLE_MS = 240_000;
const HTTP_AFTER_FAILURE_MS = 600_000;
const LAST_EVENTS = new Set(["response.completed", "response.incomplete", "response.failed"]);

type Read = (events: AsyncIterable<ResponseStreamEvent>) => Promise<Response>;

interface ResponsesSocket {
  /** Gives nothing where HTTP should be used, which also reports a provider's error and retries it properly. */
  send(body: ResponsesBody, read: Read, signal: AbortSignal): Promise<Response | undefined>;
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

  async function exchange(body: ResponsesBody, read: Read, signal: AbortSignal): Promise<Response> {
    // An error between requests needs a listener; the next request finds the socket closed.
    socket ??= new ResponsesWS(client, { handshakeTimeout: HANDSHAKE_MS }).on("error", () => {});
    const news =
      known && isDeepStrictEqual(body.input.slice(0, known.items.length), known.items)
        ? { previous_response_id: known.id, input: body.input.slice(known.items.length) }
        : {};
    const response = await read(eventsOf(socket, { ...body, ...news, type: "response.create" }, signal));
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
  request: ResponsesClientEvent,
  signal: AbortSignal,
): AsyncGenerator<ResponseStreamEvent> {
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
