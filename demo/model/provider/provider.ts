/** A fake of the model providers. It rejects what they would, bills as they would, and answers from a script. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { WebSocketServer } from "ws";
import { anthropic } from "./anthropic/anthropic.ts";
import { type BackendOptions, createBackend, type ProviderBackend } from "./backend.ts";
import type { ProviderControls } from "./controls.ts";
import { gemini } from "./gemini/gemini.ts";
import { chat } from "./openai/chat.ts";
import { embeddings } from "./openai/embeddings.ts";
import type { ModelHost } from "./openai/hosts.ts";
import { openai } from "./openai/openai.ts";
import { type ResponsesService, responses } from "./openai/responses.ts";
import { serveSocket } from "./openai/responses-socket.ts";
import { type HttpRequest, jsonOf, ProviderError, type ProviderProtocol, type SentEvent } from "./protocol.ts";

export interface ProviderOptions extends BackendOptions {
  port?: number;
  /** The service that answers Chat Completions and Responses. By default the model's name decides. */
  host?: ModelHost;
}

export interface ScriptedProvider extends ProviderControls {
  /** The origin, on loopback. It is the base URL for Anthropic and Gemini; OpenAI's adds `/v1`. */
  url: string;
  close(): Promise<void>;
}

export async function startProvider(options: ProviderOptions): Promise<ScriptedProvider> {
  const backend = createBackend(options);
  const service: ResponsesService = { stored: new Map(), host: options.host };
  const protocols = [chat(options.host), responses(service), embeddings, anthropic, gemini];
  const server = createServer((request, response) => serve(backend, protocols, request, response));
  // A client's idle connection must outlive its longest tool call, or its next request races the close.
  server.keepAliveTimeout = 0;
  const sockets = new WebSocketServer({ noServer: true });
  server.on("upgrade", (request, socket, start) => {
    const refusal = refusalToUpgrade(backend, request);
    if (refusal) socket.on("error", () => {}).end(`HTTP/1.1 ${refusal.status} Refused\r\ncontent-length: 0\r\n\r\n`);
    else
      sockets.handleUpgrade(request, socket, start, (client) => serveSocket(backend, service, client, headOf(request)));
  });
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");
  return {
    ...backend.controls,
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

function refusalToUpgrade(backend: ProviderBackend, request: IncomingMessage): ProviderError | undefined {
  try {
    const head = headOf(request);
    if (!head.url.pathname.endsWith("/responses")) throw new ProviderError("Only Responses has a WebSocket.", 404);
    backend.checkKey(openai, head);
    return undefined;
  } catch (error) {
    return backend.refuse(error);
  }
}

async function serve(
  backend: ProviderBackend,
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
    const account = backend.checkKey(protocol.vendor, head);
    backend.checkOutage();
    const accepted = protocol.accept({ ...head, body: jsonOf(bytes) }, account);
    const answer = await backend.answer(accepted, account, { route: head.url.pathname, bytes: bytes.length });
    if (accepted.stream) sendEvents(response, accepted.toEvents(answer), backend.dropsStream());
    else sendJson(response, 200, accepted.toJson(answer));
  } catch (error) {
    const refusal = backend.refuse(error);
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
