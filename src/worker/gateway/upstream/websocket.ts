/** An agent's WebSocket gets one of its own to the provider, so that the time it saves shows in the measures. */
import { once } from "node:events";
import { WebSocket } from "ws";
import type { Json } from "../json.ts";
import type { UpstreamAttempt } from "./attempt.ts";
import { createStreamReader, headersOf, type OnEvent, type ProviderRequest, urlOf } from "./attempt.ts";
import { longestSilenceMs, withTier } from "./service-tier.ts";

export interface ProviderWebSocket {
  /** Resolves to nothing if the call must go over HTTP. `agentBody` is the request as the agent sent it. */
  send(
    request: ProviderRequest,
    agentBody: Json,
    signal: AbortSignal,
    onEvent: OnEvent,
  ): Promise<UpstreamAttempt | undefined>;
  close(): void;
}

const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
/** After this long the call goes over HTTP instead, so a short wait loses little. */
const HANDSHAKE_TIMEOUT_MS = 5000;

export function createProviderWebSocket(): ProviderWebSocket {
  let socket: WebSocket | undefined;
  let refused = false;
  /** The one response that a connection remembers, even if it is stored nowhere. */
  let latestId: unknown;

  async function connect(request: ProviderRequest, signal: AbortSignal): Promise<WebSocket | undefined> {
    const url = urlOf(request).href.replace(/^http/, "ws");
    // This client would go around the operator's proxy, which HTTP requests obey.
    if (url.startsWith("wss:") && PROXY_VARIABLES.some((name) => process.env[name])) return undefined;
    if (socket?.readyState === WebSocket.OPEN && socket.url === url) return socket;
    socket?.terminate();
    latestId = undefined;
    socket = new WebSocket(url, { headers: headersOf(request), handshakeTimeout: HANDSHAKE_TIMEOUT_MS });
    socket.on("error", () => {});
    refused = !(await once(socket, "open", { signal }).catch(() => false));
    return refused ? undefined : socket;
  }

  return {
    async send(request: ProviderRequest, agentBody: Json, signal: AbortSignal, onEvent: OnEvent) {
      const { model, protocol } = request;
      const open = !refused && (await connect(request, signal));
      if (!open || !protocol.streaming) return undefined;
      const isFollowUp = latestId && agentBody.previous_response_id === latestId;
      const { stream: _stream, ...body } = isFollowUp ? agentBody : request.body;
      const reader = createStreamReader(model.provider, protocol.streaming, Date.now(), onEvent);
      const silence = setTimeout(() => reader.end(new Error("the WebSocket went silent")), longestSilenceMs(request));
      const read = (data: Buffer): void => {
        silence.refresh();
        reader.read({ data: data.toString() });
      };
      const end = (): void => reader.end(new Error("the WebSocket closed"));
      open.on("message", read).on("close", end);
      signal.addEventListener("abort", end);
      open.send(JSON.stringify({ ...withTier(request, body), model: model.id, type: "response.create" }));
      const result = await reader.done;
      clearTimeout(silence);
      open.off("message", read).off("close", end);
      signal.removeEventListener("abort", end);
      latestId = result.reply.id;
      if (result.failure) open.terminate();
      // These two errors come from the connection's age and not from the request, so HTTP can still answer it.
      const expired = /previous_response_not_found|websocket_connection_limit_reached/.test(result.failure?.body ?? "");
      return expired && result.events.length === 0 ? undefined : result;
    },
    close: () => socket?.terminate(),
  };
}
