/** One socket that takes a request however a tool sends it: plain, to a proxy, through a tunnel, or straight in TLS. */
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { createServer as createTlsServer } from "node:tls";
import type { Authority } from "./authority.ts";
import type { ProxyHandler } from "./handler.ts";

/** The first byte that a TLS client sends. */
const TLS_HANDSHAKE = 0x16;
/** Far more than a package manager opens, and few enough that one sandbox cannot use up the worker's sockets. */
const MAX_CONNECTIONS = 512;
/** On one connection. Each holds a file open, and no package manager sends one before the last is answered. */
const MAX_UNANSWERED = 4;

/** Resolves to a function that ends the listener and all its connections. */
export async function listen(path: string, authority: Authority, handler: ProxyHandler): Promise<() => void> {
  const unanswered = new WeakMap<Socket, number>();
  const http = createHttpServer({ keepAliveTimeout: 0 }, (request, response) => {
    const { socket } = request;
    const count = (change: number): unknown => unanswered.set(socket, (unanswered.get(socket) ?? 0) + change);
    if (unanswered.get(socket) === MAX_UNANSWERED) return void socket.destroy();
    count(1);
    response.once("finish", () => count(-1));
    const scheme = "encrypted" in socket ? "https" : "http";
    const url = URL.parse(request.url ?? "", `${scheme}://${request.headers.host}`);
    if (url && /^https?:$/.test(url.protocol)) handler.serve(url, request, response);
    else response.writeHead(400).end();
  });
  const tls = createTlsServer({
    ALPNProtocols: ["http/1.1"],
    SNICallback: (host, done) => authority.contextFor(host).then((context) => done(null, context), done),
  });
  tls.on("secureConnection", (socket) => http.emit("connection", socket));
  tls.on("tlsClientError", (_, socket) => {
    const url = "servername" in socket && socket.servername && URL.parse(`https://${socket.servername}`);
    if (url) handler.noteFailedHandshake(url);
    socket.destroy();
  });

  const detectProtocol = (socket: Duplex): void => {
    socket.once("data", (first: Buffer) => {
      socket.pause().unshift(first);
      if (first[0] === TLS_HANDSHAKE) return void tls.emit("connection", socket);
      http.emit("connection", socket);
      socket.resume();
    });
  };
  // A tunnel leads back here, never to the host that it names.
  const tunnels = new WeakSet<Duplex>();
  http.on("connect", (_, socket, head) => {
    if (tunnels.has(socket) || "encrypted" in socket) return void socket.destroy();
    tunnels.add(socket);
    socket.write("HTTP/1.1 200 Connection established\r\n\r\n");
    if (head.length > 0) socket.unshift(head);
    detectProtocol(socket);
    socket.resume();
  });

  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
    detectProtocol(socket);
  });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(path), "listening");
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}
