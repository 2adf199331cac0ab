/** One model call of an agent: its request, parsed and checked, and the connection on which it is answered. */
import type { ModelAccess } from "../../domain/policy/model-access.ts";
import { allowedModel, checkAccess } from "./access.ts";
import type { ResponseHistory } from "./history.ts";
import { type Json, nestsDeeperThan, stringOf } from "./json.ts";
import type { StreamEvent } from "./protocols/protocol.ts";
import type { Route } from "./protocols/routes.ts";
import { Refusal } from "./refusal.ts";
import type { ServedModel } from "./settings.ts";
import { tierOf } from "./upstream/service-tier.ts";
import { type SizedRequest, withSize } from "./upstream/usage.ts";
import type { ProviderWebSocket } from "./upstream/websocket.ts";

export interface AgentRequest extends Route {
  body: Json;
  headers: Record<string, string>;
  /** Present where the request came over a WebSocket. */
  webSocket?: ProviderWebSocket;
}

/** The answer to the agent, over HTTP or a WebSocket. Once the agent has hung up, its methods do nothing. */
export interface AgentResponse {
  /** The provider's headers, to send with the answer. */
  headers: Record<string, string>;
  sendEvent(event: StreamEvent): void;
  endStream(): void;
  sendWhole(status: number, body: string): void;
  /** Drops the connection, as a provider's broken stream does. */
  drop(): void;
  hungUp: AbortSignal;
}

export interface ModelCall extends SizedRequest {
  /** `body`, with what it refers to by id written out. */
  expanded: Json;
  atMs: number;
  webSocket?: ProviderWebSocket;
  response: AgentResponse;
}

/** Requests are walked recursively, so a very deep one would overflow the stack. */
const MAX_DEPTH = 100;

/** Throws a `Refusal` for a request that the trial may not make. */
export function parseCall(
  { protocol, body, headers, webSocket, ...route }: AgentRequest,
  response: AgentResponse,
  models: ServedModel[],
  access: ModelAccess,
  history: ResponseHistory,
): ModelCall {
  if (nestsDeeperThan(body, MAX_DEPTH)) throw new Refusal(400, `The request nests over ${MAX_DEPTH} levels deep.`);
  const allowed = allowedModel(models, route.model ?? stringOf(body.model));
  const model = { ...allowed, serviceTier: tierOf({ model: allowed, protocol }) };
  const expanded = protocol.endpoint === "responses" ? history.expand(body) : body;
  const stream = Boolean(protocol.streaming) && (route.stream ?? body.stream === true);
  const request = withSize({ model, protocol, body, stream, headers }, expanded);
  checkAccess(access, protocol, expanded, request.prompt);
  return { ...request, expanded, atMs: Date.now(), webSocket, response };
}

export function forwardEvent({ protocol, body, stream, response }: ModelCall, event: StreamEvent): void {
  if (stream && !protocol.streaming?.isExtra?.(event, body)) response.sendEvent(event);
}

/** Ends a call. If none of its events were forwarded, the reply is sent in the form that the agent asked for. */
export function sendReply(call: ModelCall, reply: Json, forwarded: number): void {
  const { protocol, stream, response } = call;
  if (stream && forwarded === 0) for (const event of protocol.streaming?.unfold(reply) ?? []) forwardEvent(call, event);
  if (stream) response.endStream();
  else response.sendWhole(200, JSON.stringify(reply));
}
