/** A stand-in for the model providers: it rejects what they would reject, bills as they would, and lets a script speak. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { WebSocketServer } from "ws";
import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import type { Controls } from "./controls.ts";
import { createDesk, type Desk, type DeskOptions } from "./desk.ts";
import { embeddings } from "./embeddings.ts";
import { gemini } from "./gemini.ts";
import type { ModelHost } from "./hosts.ts";
import { openai } from "./openai.ts";
import { type HttpRequest, jsonOf, ProviderError, type ProviderProtocol, type SentEvent } from "./protocol.ts";
import { type ResponsesService, responses } from "./responses.ts";
import { serveSocket } from "./responses-socket.ts";

export interface ProviderOptions extends DeskOptions {
  port?: number;
  /** The service that answers Chat Completions and Responses. By default the model's name decides. */
  host?: ModelHost;
}

export interface ScriptedProvider extends Controls {
  /** The origin, on loopback. It is the base URL for Anthropic and Gemini; OpenAI's adds `/v1`. */
  url: string;
  close(): Promise<void>;
}

export async function startProvider(options: ProviderOptions): Promise<ScriptedProvider> {
  const desk = createDesk(options);
  const service: ResponsesService = { stored: new Map(), host: options.host };
  const protocols = [chat(options.host), responses(service), embeddings, anthropic, gemini];
  const server = createServer((request, response) => serve(desk, protocols, request, response));
  // A client's idle connection must outlive its longest tool call, or its next request races the close.
  server.keepAliveTimeout = 0;
  const sockets = new WebSocketServer({ noServer: true });
  server.on("upgrade", (request, socket, start) => {
    const refusal = refusalToUpgrade(desk, request);
    if (refusal) socket.on("error", () => {}).end(`HTTP/1.1 ${refusal.status} Refused\r\ncontent-length: 0\r\n\r\n`);
    else sockets.handleUpgrade(request, socket, start, (client) => serveSocket(desk, service, client, headOf(request)));
  });
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");
  return {
    ...desk.controls,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      for (const client of sockets.clients) client.terminate();
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function headOf({ url = "/", headers }: IncomingMessage): Omit<HttpRequest, "body"> {
  return { url: new URL(`http://127.0.0.1/${url.replace(/^\//, "")}`), headers };
}

function refusalToUpgrade(desk: Desk, request: IncomingMessage): ProviderError | undefined {
  try {
    const head = headOf(request);
    if (!head.url.pathname.endsWith("/responses")) throw new ProviderError("Only Responses has a WebSocket.", 404);
    desk.checkKey(openai, head);
    return undefined;
  } catch (error) {
    return desk.refuse(error);
  }
}

async function serve(
  desk: Desk,
  protocols: ProviderProtocol[],
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const head = headOf(request);
  const protocol = protocols.find(({ path }) => path.test(head.url.pathname));
  try {
    const bytes = await buffer(request);
    if (!protocol || request.method !== "POST")
      throw new ProviderError(`No ${request.method} ${head.url.pathname}.`, 404);
    const account = desk.checkKey(protocol.vendor, head);
    desk.checkOutage();
    const accepted = protocol.accept({ ...head, body: jsonOf(bytes) }, account);
    const answer = await desk.answer(accepted, account, { route: head.url.pathname, bytes: bytes.length });
    if (accepted.stream) sendEvents(response, accepted.events(answer), desk.dropsStream());
    else sendJson(response, 200, accepted.whole(answer));
  } catch (error) {
    const refusal = desk.refuse(error);
    if (refusal.status === 429) response.setHeader("retry-after", refusal.retryAfterS ?? 1);
    sendJson(response, refusal.status, (protocol?.vendor ?? openai).errorBody(refusal));
  }
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function sendEvents(response: ServerResponse, events: SentEvent[], drops: boolean): void {
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" });
  const texts = events.map(
    ({ event, data }) =>
      `${event ? `event: ${event}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`,
  );
  if (drops) {
    const whole = texts.join("");
    response.write(whole.slice(0, whole.length / 2), () => response.destroy());
    return;
  }
  for (const text of texts) response.write(text);
  response.end();
}
