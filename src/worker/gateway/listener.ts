/** The HTTP and WebSocket server that one trial's agent talks to. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { type WebSocket, WebSocketServer } from "ws";
import type { AgentRequest, Outlet } from "./call.ts";
import { type Json, objectOf, omit, parseObject } from "./json.ts";
import type { Meter } from "./meter.ts";
import { responses } from "./protocols/responses.ts";
import { routeOf } from "./protocols/routes.ts";
import { Refusal } from "./refusal.ts";
import type { ServedModel } from "./settings.ts";
import { createLink } from "./upstream/link.ts";

export interface Listener {
  /** Absent on a unix socket. */
  url?: string;
  /** Drops every connection. */
  close(): void;
}

/** For all of a trial's open requests together. It is also the largest request that Anthropic takes. */
const MAX_BYTES = 32 * 2 ** 20;
const MAX_CONNECTIONS = 256;
const MAX_WEBSOCKETS = 16;
const FEATURE_HEADERS = ["anthropic-beta", "anthropic-version", "openai-beta"];

/** Counts a request's bytes against the trial's until `release`. */
type Hold = () => { add(bytes: number): void; release(): void };

export async function listen(meter: Meter, targets: ServedModel[], socketPath: string | undefined): Promise<Listener> {
  const hold = createHold();
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    if (request.method === "GET" && pathOf(request).endsWith("/models")) return listModels(targets, response);
    const held = hold();
    meter.serve(() => readRequest(request, held.add), httpOutlet(response)).then(held.release);
  });
  const sockets = new Set<Socket>();
  server.maxConnections = MAX_CONNECTIONS;
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  const upgrades = new WebSocketServer({ noServer: true, maxPayload: MAX_BYTES });
  server.on("upgrade", (request, socket, head) => {
    if (routeOf(pathOf(request))?.protocol !== responses || upgrades.clients.size >= MAX_WEBSOCKETS) socket.destroy();
    else upgrades.handleUpgrade(request, socket, head, (agent) => converse(agent, headersOf(request), meter, hold));
  });
  await once(server.listen(socketPath ? { path: socketPath } : { host: "127.0.0.1", port: 0 }), "listening");
  return {
    url: socketPath ? undefined : `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

function createHold(): Hold {
  let total = 0;
  return () => {
    let own = 0;
    return {
      add(bytes) {
        own += bytes;
        total += bytes;
        if (total > MAX_BYTES) throw new Refusal(413, "A trial's open requests may hold 32 MB together.");
      },
      release() {
        total -= own;
      },
    };
  };
}

function pathOf(request: IncomingMessage): string {
  return request.url?.split("?")[0] ?? "";
}

function headersOf({ headers }: IncomingMessage): Record<string, string> {
  return Object.fromEntries(FEATURE_HEADERS.flatMap((name) => (headers[name] ? [[name, String(headers[name])]] : [])));
}

async function readRequest(request: IncomingMessage, hold: (bytes: number) => void): Promise<AgentRequest> {
  const route = request.method === "POST" ? routeOf(pathOf(request)) : undefined;
  if (!route) throw new Refusal(404, `${request.method} ${pathOf(request).slice(0, 200)} is not a model's endpoint.`);
  if (route.stream && !request.url?.includes("alt=sse")) throw new Refusal(400, "Ask for a stream with alt=sse.");
  const chunks: Buffer[] = [];
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    hold(chunk.length);
    chunks.push(chunk);
  }
  return { ...route, body: bodyOf(Buffer.concat(chunks)), headers: headersOf(request) };
}

function bodyOf(bytes: Buffer): Json {
  const body = parseObject(bytes.toString());
  if (!body) throw new Refusal(400, "The request's body must be a JSON object, not compressed.");
  return body;
}

function listModels(targets: ServedModel[], response: ServerResponse): void {
  const data = targets.map(({ model, provider }) => ({ id: model, object: "model", owned_by: provider.name }));
  const models = targets.map(({ model }) => ({ name: `models/${model}` }));
  httpOutlet(response).whole(200, JSON.stringify({ object: "list", data, models }));
}

function httpOutlet(response: ServerResponse): Outlet {
  const hungUp = new AbortController();
  response.on("close", () => response.writableFinished || hungUp.abort());
  let passedOn: Record<string, string> = {};
  return {
    hungUp: hungUp.signal,
    setHeaders(headers) {
      passedOn = headers;
    },
    event({ name, data, comments = [] }) {
      if (!response.headersSent) response.writeHead(200, { ...passedOn, "content-type": "text/event-stream" });
      for (const comment of comments) response.write(`: ${comment}\n\n`);
      response.write(`${name ? `event: ${name}\n` : ""}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`);
    },
    endStream: () => void response.end(),
    whole(status, body) {
      if (response.headersSent) return void response.destroy();
      // Whatever could pass on a retry has been retried.
      response
        .writeHead(status, { ...passedOn, "content-type": "application/json", "x-should-retry": "false" })
        .end(body);
      response.req.resume();
    },
    cut: () => void response.socket?.end(),
  };
}

/** A connection answers one request at a time, as the provider's does. */
function converse(agent: WebSocket, headers: Record<string, string>, meter: Meter, hold: Hold): void {
  const link = createLink();
  let turn = Promise.resolve();
  agent.on("error", () => agent.terminate());
  agent.on("close", () => turn.then(link.close));
  agent.on("message", (data: Buffer) => {
    const held = hold();
    const read = (): AgentRequest => {
      const body = bodyOf(data);
      if (body.type !== "response.create") throw new Refusal(400, "The only message is response.create.");
      return { protocol: responses, body: { ...omit(body, ["type"]), stream: true }, headers, link };
    };
    try {
      held.add(data.length + 1024);
    } catch {
      agent.terminate();
    }
    turn = turn.then(() => answerOver(agent, (outlet) => meter.serve(read, outlet))).then(held.release);
  });
}

async function answerOver(agent: WebSocket, serve: (outlet: Outlet) => Promise<void>): Promise<void> {
  if (agent.readyState !== agent.OPEN) return;
  const hungUp = new AbortController();
  const onClose = (): void => hungUp.abort();
  agent.on("close", onClose);
  await serve({
    hungUp: hungUp.signal,
    setHeaders() {},
    event: ({ data }) => agent.send(data),
    endStream() {},
    whole(status, body) {
      const error = { message: body, ...objectOf(parseObject(body)?.error) };
      agent.send(JSON.stringify({ type: "error", status, error }));
    },
    cut: () => agent.terminate(),
  });
  agent.off("close", onClose);
}
