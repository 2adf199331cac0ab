/** One request of an agent: read, checked and sized up, before replay or a provider answers it. */
import type { Access } from "../../domain/model-access.ts";
import { allowedTarget, checkAccess } from "./access.ts";
import type { History } from "./history.ts";
import { type Json, nestsDeeperThan, stringOf } from "./json.ts";
import type { Prompt, StreamEvent } from "./protocols/protocol.ts";
import type { Route } from "./protocols/routes.ts";
import { Refusal } from "./refusal.ts";
import { pieceOf } from "./replay/difference.ts";
import type { Seen } from "./replay/recording.ts";
import type { Target } from "./settings.ts";
import type { Outbound } from "./upstream/attempt.ts";
import type { Link } from "./upstream/link.ts";

export interface Incoming extends Route {
  body: Json;
  headers: Record<string, string>;
  /** Present where the request came over a WebSocket. */
  link?: Link;
}

/** The way back to the agent. It takes anything quietly once the agent has hung up. */
export interface Outlet {
  event(event: StreamEvent): void;
  endStream(): void;
  whole(status: number, body: string): void;
  /** Drops the connection, as a provider's broken stream does. */
  cut(): void;
  hungUp: AbortSignal;
}

export interface Call extends Outbound {
  /** `body`, with what it refers to by id written out. */
  expanded: Json;
  prompt: Prompt;
  /** The prompt's length, from which its tokens are estimated; and apart from it, the bulk of its attachments. */
  size: { characters: number; attached: number };
  atMs: number;
  link?: Link;
  outlet: Outlet;
}

const MAX_DEPTH = 100;
/** An attachment costs about as much as this many characters, however long its encoding is. */
const ATTACHMENT = 4000;
const ENCODED = /^(?:data:[^,]{0,100},)?[A-Za-z0-9+/_-]{256}/;

export function callReader(
  targets: Target[],
  access: Access,
  history: History,
): (incoming: Incoming, outlet: Outlet) => Call {
  const cacheKeys: unknown[] = [];

  /** A cache key is random, but which requests share one decides their price. */
  function numbered({ prompt_cache_key: key, ...parameters }: Json): Json {
    if (typeof key !== "string") return parameters;
    if (!cacheKeys.includes(key)) cacheKeys.push(key);
    return { ...parameters, prompt_cache_key: `key ${cacheKeys.indexOf(key) + 1}` };
  }

  return ({ protocol, body, headers, link, ...route }, outlet) => {
    if (nestsDeeperThan(body, MAX_DEPTH)) throw new Refusal(400, `The request nests over ${MAX_DEPTH} levels deep.`);
    const target = allowedTarget(targets, route.model ?? stringOf(body.model));
    const expanded = protocol.endpoint === "responses" ? history.expand(body) : body;
    const prompt = protocol.prompt(expanded);
    checkAccess(access, protocol, expanded, prompt);
    const parameters = { ...numbered(prompt.parameters), "anthropic-beta": headers["anthropic-beta"] };
    return {
      target,
      protocol,
      body,
      stream: Boolean(protocol.streaming) && (route.stream ?? body.stream === true),
      headers,
      expanded,
      prompt: { ...prompt, parameters },
      size: sizeOf([parameters, prompt.tools, prompt.parts.map(({ value }) => value)]),
      atMs: Date.now(),
      link,
      outlet,
    };
  };
}

/** A second copy of the request, so it is made when it is needed and not held while an answer streams. */
export function seenOf({ target, protocol, prompt }: Call): Seen {
  return {
    endpoint: protocol.path(target.model, false),
    model: target.name,
    parameters: JSON.stringify(prompt.parameters),
    tools: JSON.stringify(prompt.tools),
    parts: prompt.parts.map(pieceOf),
  };
}

function sizeOf(value: unknown, size = { characters: 0, attached: 0 }): Call["size"] {
  if (typeof value === "object" && value !== null) {
    for (const inner of Object.values(value)) sizeOf(inner, size);
    return size;
  }
  const text = String(value ?? "");
  const attached = text.length > ATTACHMENT && ENCODED.test(text) ? text.length - ATTACHMENT : 0;
  size.characters += text.length - attached + 1;
  size.attached += attached;
  return size;
}

export function forward({ protocol, body, stream, outlet }: Call, event: StreamEvent): void {
  if (stream && !protocol.streaming?.isExtra?.(event, body)) outlet.event(event);
}

/** Ends a call. Where no event of it was forwarded, the reply is sent in the form that was asked for. */
export function deliver(call: Call, reply: Json, forwarded: number): void {
  const { protocol, stream, outlet } = call;
  if (stream && forwarded === 0) for (const event of protocol.streaming?.unfold(reply) ?? []) forward(call, event);
  if (stream) outlet.endStream();
  else outlet.whole(200, JSON.stringify(reply));
}
