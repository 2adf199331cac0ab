/** OpenAI Responses over a WebSocket: one response at a time, for an hour at most. */
import type { WebSocket } from "ws";
import { z } from "zod";
import type { ProviderBackend } from "../backend.ts";
import { HOUR } from "../prompt-cache.ts";
import { type HttpRequest, jsonOf, ProviderError, parseBody } from "../protocol.ts";
import { openai } from "./openai.ts";
import { acceptResponse, type ResponseStore, type ResponsesService } from "./responses.ts";

/** The WebSocket close code. */
const INTERNAL_ERROR = 1011;

const eventSchema = z.looseObject({ type: z.literal("response.create"), generate: z.boolean().optional() });

export function serveSocket(
  backend: ProviderBackend,
  service: ResponsesService,
  socket: WebSocket,
  head: Omit<HttpRequest, "body">,
): void {
  const recent: ResponseStore = new Map();
  const openedAt = backend.now();

  const respond = async (bytes: Buffer): Promise<void> => {
    const expired = backend.now() - openedAt >= HOUR;
    try {
      if (expired)
        throw new ProviderError("The connection's 60 minutes are up.", 400, "websocket_connection_limit_reached");
      const account = backend.checkKey(openai, head);
      backend.checkOutage();
      const { type: _, generate, ...body } = parseBody(eventSchema, jsonOf(bytes));
      const accepted = {
        ...acceptResponse({ ...body, stream: true }, account, service, recent),
        skipsScript: generate === false,
      };
      const answer = await backend.answer(accepted, account, { route: "websocket", bytes: bytes.length });
      const events = accepted.toEvents(answer);
      const drops = backend.dropsStream();
      for (const { data } of drops ? events.slice(0, events.length / 2) : events) socket.send(JSON.stringify(data));
      if (drops) socket.close(INTERNAL_ERROR);
    } catch (error) {
      const refusal = backend.refuse(error);
      recent.clear();
      socket.send(JSON.stringify({ type: "error", status: refusal.status, ...openai.errorBody(refusal) }));
      if (expired || refusal === openai.wrongKey) socket.close();
    }
  };

  let previous = Promise.resolve();
  socket.on("error", () => socket.terminate());
  socket.on("message", (bytes: Buffer) => {
    previous = previous.then(() => respond(bytes));
  });
}
