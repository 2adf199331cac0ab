/** The WebSocket to the provider that stands behind an agent's, so that what it saves in time is measured. */
import { once } from "node:events";
import { WebSocket } from "ws";
import { type Json, omit } from "../json.ts";
import { createReader, headersOf, type OnEvent, type Outbound, type UpstreamAttempt, urlOf } from "./attempt.ts";

export interface Link {
  /** Gives nothing where the provider has no WebSocket. `short` is the request as the agent sent it. */
  send(outbound: Outbound, short: Json, signal: AbortSignal, onEvent: OnEvent): Promise<UpstreamAttempt | undefined>;
  close(): void;
}

const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

export function createLink(): Link {
  let socket: WebSocket | undefined;
  let refused = false;
  /** The one response that a connection remembers, even if it is stored nowhere. */
  let latestId: unknown;

  async function connect(outbound: Outbound, signal: AbortSignal): Promise<WebSocket | undefined> {
    const url = urlOf(outbound).href.replace(/^http/, "ws");
    // This client would go around the operator's proxy, which HTTP requests obey.
    if (url.startsWith("wss:") && PROXY_VARIABLES.some((name) => process.env[name])) return undefined;
    if (socket?.readyState === WebSocket.OPEN && socket.url === url) return socket;
    socket?.terminate();
    latestId = undefined;
    socket = new WebSocket(url, { headers: headersOf(outbound), handshakeTimeout: 5000 }).on("error", () => {});
    refused = await once(socket, "open", { signal }).then(
      () => false,
      () => true,
    );
    return refused ? undefined : socket;
  }

  return {
    async send(outbound, short, signal, onEvent) {
      const { target, protocol } = outbound;
      const open = !refused && (await connect(outbound, signal));
      if (!open || !protocol.streaming) return undefined;
      const body = latestId && short.previous_response_id === latestId ? short : outbound.body;
      const reader = createReader(target.provider, protocol.streaming, Date.now(), onEvent);
      const read = (data: Buffer): void => reader.read({ data: data.toString() });
      const end = (): void => reader.end(new Error("the WebSocket closed"));
      open.on("message", read).on("close", end);
      signal.addEventListener("abort", end);
      open.send(JSON.stringify({ ...omit(body, ["stream"]), model: target.model, type: "response.create" }));
      const result = await reader.done;
      open.off("message", read).off("close", end);
      signal.removeEventListener("abort", end);
      latestId = result.reply.id;
      if (result.failure) open.terminate();
      const expired = /previous_response_not_found|websocket_connection_limit_reached/.test(result.failure?.body ?? "");
      return expired && result.events.length === 0 ? undefined : result;
    },
    close: () => socket?.terminate(),
  };
}
