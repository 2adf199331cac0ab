/** A stand-in for the model providers: it rejects what they would reject, bills as they would, and lets a script speak. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { chat } from "./chat.ts";
import { type Controls, createDesk, type Desk, type DeskOptions } from "./desk.ts";
import { openai } from "./openai.ts";
import { jsonOf, type Protocol, Refusal, refusalOf, type StreamEvent } from "./protocol.ts";

export interface ProviderOptions extends DeskOptions {
  port?: number;
}

export interface Provider extends Controls {
  /** The origin, on loopback. It is the base URL for Anthropic and Gemini; OpenAI's adds `/v1`. */
  url: string;
  close(): Promise<void>;
}

export async function startProvider(options: ProviderOptions): Promise<Provider> {
  const desk = createDesk(options);
  const protocols = [chat];
  const server = createServer((request, response) => serve(desk, protocols, request, response));
  // A client's idle connection must outlive its longest tool call, or its next request races the close.
  server.keepAliveTimeout = 0;
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");
  return {
    ...desk.controls,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

async function serve(
  desk: Desk,
  protocols: Protocol[],
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const head = { url: new URL(request.url ?? "/", "http://127.0.0.1"), headers: request.headers };
  const protocol = protocols.find(({ path }) => path.test(head.url.pathname));
  try {
    const bytes = await buffer(request);
    if (!protocol || request.method !== "POST") throw new Refusal(`No ${request.method} ${head.url.pathname}.`, 404);
    desk.checkKey(protocol.vendor, head);
    desk.checkOutage();
    const accepted = protocol.accept({ ...head, body: jsonOf(bytes) });
    const answer = await desk.answer(accepted, bytes.length);
    if (accepted.stream) sendEvents(response, accepted.events(answer));
    else sendJson(response, 200, accepted.whole(answer));
  } catch (error) {
    const refusal = refusalOf(error);
    desk.noteRefusal(refusal);
    if (refusal.status === 429) response.setHeader("retry-after", refusal.retryAfterS ?? 1);
    sendJson(response, refusal.status, (protocol?.vendor ?? openai).errorBody(refusal));
  }
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function sendEvents(response: ServerResponse, events: StreamEvent[]): void {
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" });
  for (const { event, data } of events)
    response.write(
      `${event ? `event: ${event}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`,
    );
  response.end();
}
