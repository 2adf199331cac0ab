/** One request of an agent: read, checked and sized up, before replay or a provider answers it. */
import type { ModelAccess } from "../../domain/policy/model-access.ts";
import { allowedTarget, checkAccess } from "./access.ts";
import type { ResponseHistory } from "./history.ts";
import { type Json, nestsDeeperThan, stringOf } from "./json.ts";
import type { StreamEvent } from "./protocols/protocol.ts";
import type { Route } from "./protocols/routes.ts";
import { Refusal } from "./refusal.ts";
import type { ServedModel } from "./settings.ts";
import { type Sized, sized } from "./upstream/bill.ts";
import type { Link } from "./upstream/link.ts";

export interface AgentRequest extends Route {
  body: Json;
  headers: Record<string, string>;
  /** Present where the request came over a WebSocket. */
  link?: Link;
}

/** The way back to the agent. It takes anything quietly once the agent has hung up. */
export interface Outlet {
  /** The provider's headers, to send with the answer. */
  setHeaders(headers: Record<string, string>): void;
  event(event: StreamEvent): void;
  endStream(): void;
  whole(status: number, body: string): void;
  /** Drops the connection, as a provider's broken stream does. */
  cut(): void;
  hungUp: AbortSignal;
}

export interface ModelCall extends Sized {
  /** `body`, with what it refers to by id written out. */
  expanded: Json;
  atMs: number;
  link?: Link;
  outlet: Outlet;
}

const MAX_DEPTH = 100;

export function callReader(
  targets: ServedModel[],
  access: ModelAccess,
  history: ResponseHistory,
): (incoming: AgentRequest, outlet: Outlet) => ModelCall {
  return ({ protocol, body, headers, link, ...route }, outlet) => {
    if (nestsDeeperThan(body, MAX_DEPTH)) throw new Refusal(400, `The request nests over ${MAX_DEPTH} levels deep.`);
    const target = allowedTarget(targets, route.model ?? stringOf(body.model));
    const expanded = protocol.endpoint === "responses" ? history.expand(body) : body;
    const stream = Boolean(protocol.streaming) && (route.stream ?? body.stream === true);
    const request = sized({ target, protocol, body, stream, headers }, expanded);
    checkAccess(access, protocol, expanded, request.prompt);
    return { ...request, expanded, atMs: Date.now(), link, outlet };
  };
}

export function forward({ protocol, body, stream, outlet }: ModelCall, event: StreamEvent): void {
  if (stream && !protocol.streaming?.isExtra?.(event, body)) outlet.event(event);
}

/** Ends a call. Where no event of it was forwarded, the reply is sent in the form that was asked for. */
export function deliver(call: ModelCall, reply: Json, forwarded: number): void {
  const { protocol, stream, outlet } = call;
  if (stream && forwarded === 0) for (const event of protocol.streaming?.unfold(reply) ?? []) forward(call, event);
  if (stream) outlet.endStream();
  else outlet.whole(200, JSON.stringify(reply));
}
