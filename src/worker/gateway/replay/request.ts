/**
 * A request as replay keeps and compares it, with nothing left out. It is cut into pieces of JSON text, one for each
 * field or each element of a list, so that equal pieces need no second look and a repeated one is stored once.
 */
import type { ModelCall } from "../call.ts";
import { type Json, listOf } from "../json.ts";
import type { ConversationPart, Protocol } from "../protocols/protocol.ts";

export interface RecordedRequest<Piece = string> {
  /** The protocol's path. */
  endpoint: string;
  model: string;
  /** A `RequestDelivery`. */
  delivery: Piece;
  /** The body, with what it refers to by id written out. */
  fields: [key: string, value: Piece | Piece[]][];
}

/** What a provider is told besides the body. */
export interface RequestDelivery {
  headers: Record<string, string>;
  streaming: boolean;
  webSocket: boolean;
  /** How many of the conversation's items were referred to by id, and not written out. */
  byId: number;
}

/** A field's name, and for an element of a list its index. */
export type PiecePath = [key: string] | [key: string, index: string];
type Role = ConversationPart["role"];

/** A second copy of the request, so it is made when it is needed and not held while an answer streams. */
export function recordedRequestOf(call: ModelCall): RecordedRequest {
  const { model, protocol, body, expanded, headers, stream: streaming } = call;
  const byId = countById(body, expanded);
  const delivery: RequestDelivery = { headers, streaming, webSocket: call.webSocket !== undefined, byId };
  return {
    endpoint: protocol.path(model.id),
    model: model.name,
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

export function mapPieces<From, To>(request: RecordedRequest<From>, map: (piece: From) => To): RecordedRequest<To> {
  return {
    ...request,
    delivery: map(request.delivery),
    fields: request.fields.map(([key, value]) => [key, Array.isArray(value) ? value.map(map) : map(value)]),
  };
}

export function bodyOf(request: RecordedRequest): Json {
  return Object.fromEntries(mapPieces<string, unknown>(request, (piece) => JSON.parse(piece)).fields);
}

/** The fields that hold the tools, the system prompt and the conversation. A provider reads them in this order. */
const READING_ORDER = [/^tools$/, /^(system|instructions|system_?instruction)$/i, /^(messages|input|contents)$/];

/** The pieces with their paths, in the order in which a provider reads them: parameters, tools, conversation. */
export function piecesOf({ fields }: RecordedRequest): [PiecePath, string][] {
  return fields
    .toSorted(([a], [b]) => readingOrderOf(a) - readingOrderOf(b))
    .flatMap(([key, value]): [PiecePath, string][] =>
      Array.isArray(value) ? value.map((piece, index) => [[key, String(index)], piece]) : [[[key], value]],
    );
}

/** It is -1 for a parameter, 0 for the tools, and higher for the parts of the conversation. */
export function readingOrderOf(key: string): number {
  return READING_ORDER.findIndex((pattern) => pattern.test(key));
}

/** Who speaks in a piece, if it is a part of the conversation. A message with any tool result in it counts as one. */
export function roleOf(protocol: Protocol, [key, index]: PiecePath, value: unknown): Role | undefined {
  if (readingOrderOf(key) < 1) return undefined;
  const roles = protocol.prompt({ [key]: index === undefined ? value : [value] }).parts.map(({ role }) => role);
  return roles.includes("tool") ? "tool" : roles[0];
}
