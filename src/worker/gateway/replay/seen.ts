/**
 * A request as replay keeps and compares it, with nothing left out. It is cut into pieces of JSON text, one for each
 * field or each element of a list, so that equal pieces need no second look and a repeated one is stored once.
 */
import type { ModelCall } from "../call.ts";
import { type Json, listOf } from "../json.ts";
import type { ConversationPart, Protocol } from "../protocols/protocol.ts";

export interface Seen<Piece = string> {
  /** The protocol's path. */
  endpoint: string;
  model: string;
  /** A `Delivery`. */
  delivery: Piece;
  /** The body, with what it refers to by id written out. */
  fields: [key: string, value: Piece | Piece[]][];
}

/** What a provider is told besides the body. */
export interface RequestTransport {
  headers: Record<string, string>;
  streaming: boolean;
  webSocket: boolean;
  /** How many of the conversation's items were referred to by id, and not written out. */
  byId: number;
}

/** A field's name, and for an element of a list its index. */
export type Place = [key: string] | [key: string, index: string];

/** A second copy of the request, so it is made when it is needed and not held while an answer streams. */
export function seenOf({ target, protocol, body, expanded, headers, stream, link }: ModelCall): Seen {
  const delivery: RequestTransport = {
    headers,
    streaming: stream,
    webSocket: link !== undefined,
    byId: countById(body, expanded),
  };
  return {
    endpoint: protocol.path(target.model, false),
    model: target.name,
    delivery: JSON.stringify(delivery),
    fields: Object.entries(expanded).map(([key, value]) => [
      key,
      Array.isArray(value) && value.length > 0 ? value.map((item) => JSON.stringify(item)) : JSON.stringify(value),
    ]),
  };
}

function countById(body: Json, expanded: Json): number {
  if (body === expanded) return 0;
  const written = new Set(listOf(body.input));
  return listOf(expanded.input).filter((item) => !written.has(item)).length;
}

export function mapPieces<From, To>(seen: Seen<From>, map: (piece: From) => To): Seen<To> {
  return {
    ...seen,
    delivery: map(seen.delivery),
    fields: seen.fields.map(([key, value]) => [key, Array.isArray(value) ? value.map(map) : map(value)]),
  };
}

export function bodyOf(seen: Seen): Json {
  return Object.fromEntries(mapPieces<string, unknown>(seen, (piece) => JSON.parse(piece)).fields);
}

/** The fields that hold the conversation's start and the conversation. A provider reads them last, in this order. */
const READING_ORDER = [/^tools$/, /^(system|instructions|system_?instruction)$/i, /^(messages|input|contents)$/];

/** The pieces by their place, in the order in which a provider reads them: parameters, tools, and the conversation. */
export function piecesOf({ fields }: Seen): [Place, string][] {
  return fields
    .toSorted(([a], [b]) => rankOf(a) - rankOf(b))
    .flatMap(([key, value]): [Place, string][] =>
      Array.isArray(value) ? value.map((piece, index) => [[key, String(index)], piece]) : [[[key], value]],
    );
}

/** -1 for a parameter. */
export function rankOf(key: string): number {
  return READING_ORDER.findIndex((pattern) => pattern.test(key));
}

/** Who speaks in a piece, if it is a part of the conversation. A message with any tool result in it counts as one. */
export function roleOf(protocol: Protocol, [key, index]: Place, value: unknown): ConversationPart["role"] | undefined {
  if (rankOf(key) < 1) return undefined;
  const roles = protocol.prompt({ [key]: index === undefined ? value : [value] }).parts.map(({ role }) => role);
  return roles.includes("tool") ? "tool" : roles[0];
}
