/** The first thing in which two requests differ, noise aside, in words that fit on a line of a report. */
import { isObject, listOf, objectOf, stringOf } from "../json.ts";
import type { ConversationPart, Protocol } from "../protocols/protocol.ts";
import { frozenDate } from "./dates.ts";
import { compareTexts, haveOneForm, kindOf, type MaskedValue, type NoiseRule, rulesFor } from "./noise.ts";
import { type PiecePath, piecesOf, type RecordedRequest, readingOrderOf, roleOf } from "./request.ts";
import type { Substitution, Substitutions } from "./substitutions.ts";
import type { Translations } from "./translations.ts";

/** What is known before two requests are compared. */
interface MatchContext {
  protocol: Protocol;
  recordedAtMs: number;
  nowMs: number;
  policyRules: NoiseRule[];
  translations: Translations;
  substitutions: Substitutions;
  /** The pieces that last matched at each path, which need no second look. */
  matchedPieces: Map<string, PiecePair>;
}

/** The piece at one path in the recorded request and in the live one. */
export type PiecePair = { path: PiecePath; before?: string; now?: string };

/** Something that differs and was taken for noise. */
export interface NoiseMatch extends Substitution {
  /** Such as `date in the system prompt`. Empty if the text only needed translating. */
  kinds: string[];
  masked: MaskedValue[];
  translated: boolean;
}

interface ValueChange {
  path: string[];
  what: string;
}

/** The context for one piece. `noise` collects what was taken for noise. */
interface PieceContext extends MatchContext {
  rules: NoiseRule[];
  partName: string;
  noise: NoiseMatch[];
}

/** A difference shows two values, and both must fit on one line of a report. */
const MAX_SHOWN = 70;
/** How many equal characters are shown before the first that differs. */
const LEAD_IN = 20;
const PART_NAMES: Record<ConversationPart["role"], string> = {
  system: "the system prompt",
  user: "a user message",
  assistant: "the model's earlier answer",
  tool: "a tool result",
};

/** The first difference, or else all that was taken for noise. */
export function compareRequests(
  recorded: RecordedRequest,
  live: RecordedRequest,
  context: MatchContext,
): string | NoiseMatch[] {
  if (recorded.model !== live.model) return `the model was ${recorded.model} and is ${live.model}`;
  if (recorded.endpoint !== live.endpoint) return `the endpoint was ${recorded.endpoint} and is ${live.endpoint}`;
  const noise: NoiseMatch[] = [];
  const exact: PieceContext = { ...context, rules: [], partName: "", noise };
  const delivery = changeIn(JSON.parse(recorded.delivery), JSON.parse(live.delivery), [], exact);
  if (delivery) return `${describeDelivery(delivery.path)} ${delivery.what}`;
  for (const pair of pairsOf(recorded, live)) {
    const matched = context.matchedPieces.get(pair.path.join());
    if (pair.before && pair.now && matched?.before === pair.before && matched.now === pair.now) continue;
    const difference = differenceIn(pair, exact);
    if (difference) return difference;
  }
  return noise;
}

export function pairsOf(recorded: RecordedRequest, live: RecordedRequest): PiecePair[] {
  const pairs = new Map<string, PiecePair>();
  for (const [path, before] of piecesOf(recorded)) pairs.set(path.join("\n"), { path, before });
  for (const [path, now] of piecesOf(live)) pairs.set(path.join("\n"), { ...pairs.get(path.join("\n")), path, now });
  return [...pairs.values()].sort((a, b) => readingOrderOf(a.path[0]) - readingOrderOf(b.path[0]));
}

function differenceIn({ path, before, now }: PiecePair, context: PieceContext): string | undefined {
  const frozen =
    before && now && frozenDate({ text: before, atMs: context.recordedAtMs }, { text: now, atMs: context.nowMs });
  if (before === now && !frozen) return undefined;
  const [was, is] = [before, now].map((piece): unknown => piece && JSON.parse(piece));
  const [oldRole, role] = [was, is].map((value) =>
    value === undefined ? undefined : roleOf(context.protocol, path, value),
  );
  if (role && oldRole !== role)
    return `${PART_NAMES[role]} ${oldRole ? `is in the place of ${PART_NAMES[oldRole]}` : "is new"}`;
  if (oldRole && !role) return `${PART_NAMES[oldRole]} is missing`;

  const isTool = path[0] === "tools";
  const partName = role ? PART_NAMES[role] : isTool ? "a tool's definition" : "a parameter";
  const rules = role ? rulesFor(role === "tool", context.policyRules) : isTool ? context.policyRules : [];
  const change = changeIn(was, is, path, { ...context, rules, partName });
  if (!change)
    return frozen && role !== "assistant" ? `${partName} still has the recording's date, ${frozen}` : undefined;
  if (role) return `${partName} ${change.what}`;
  if (isTool) return `the definition of the tool ${toolName([is, was], change.path.slice(path.length))} ${change.what}`;
  return `the parameter ${shown(change.path.join("."))} ${change.what}`;
}

function describeDelivery([key, header]: string[]): string {
  if (header) return `the header ${header}`;
  if (key === "streaming") return "streaming";
  return key === "webSocket" ? "the use of a WebSocket" : "the number of items given by id";
}

function changeIn(before: unknown, now: unknown, path: string[], context: PieceContext): ValueChange | undefined {
  if (before === now) return undefined;
  if (context.protocol.hiddenFromModel.test(path.join(".")) && haveOneForm(before, now)) {
    const kinds = [`field ${path.filter((key) => !/^\d+$/.test(key)).join(".")}`];
    const [recorded, live] = [String(before), String(now)];
    return takeForNoise({ path, recorded, live, hidden: true, kinds, masked: [], translated: false }, context);
  }
  if (typeof before === "string" && typeof now === "string") return changeInText(before, now, path, context);
  const alike = (Array.isArray(before) && Array.isArray(now)) || (isObject(before) && isObject(now));
  if (!alike) return { path, what: wasAndIs(JSON.stringify(before), JSON.stringify(now)) };
  const [left, right] = [new Map(Object.entries(before)), new Map(Object.entries(now))];
  for (const key of new Set([...left.keys(), ...right.keys()])) {
    const change = changeIn(left.get(key), right.get(key), [...path, key], context);
    if (change) return change;
  }
  // A model reads a schema's properties in order, and fills them in that order.
  const [order, newOrder] = [[...left.keys()].join(", "), [...right.keys()].join(", ")];
  return path.at(-1) === "properties" && order !== newOrder ? { path, what: wasAndIs(order, newOrder) } : undefined;
}

function changeInText(recorded: string, live: string, path: string[], context: PieceContext): ValueChange | undefined {
  const text = context.translations.translate(recorded);
  const compared =
    text === live
      ? { same: true as const, masked: [] }
      : compareTexts({ text, atMs: context.recordedAtMs }, { text: live, atMs: context.nowMs }, context.rules);
  if (compared.same) {
    const { masked } = compared;
    const kinds = masked.map((value) => `${kindOf(value)} in ${context.partName}`);
    return takeForNoise({ path, recorded, live, kinds, masked, translated: text !== recorded }, context);
  }
  let differsAt = 0;
  while (differsAt < compared.recorded.length && compared.recorded[differsAt] === compared.live[differsAt]) differsAt++;
  const from = Math.max(0, differsAt - LEAD_IN);
  const excerpt = (text: string): string =>
    JSON.stringify(`${from > 0 ? "…" : ""}${text.slice(from, from + MAX_SHOWN)}`);
  return { path, what: wasAndIs(excerpt(compared.recorded), excerpt(compared.live)) };
}

function takeForNoise(noise: NoiseMatch, context: PieceContext): ValueChange | undefined {
  if (!context.substitutions.fits(noise))
    return { path: noise.path, what: "does not repeat from call to call as it did" };
  context.noise.push(noise);
  return undefined;
}

function wasAndIs(before: string | undefined, now: string | undefined): string {
  return `was ${shown(before ?? "absent")} and is ${shown(now ?? "absent")}`;
}

function shown(text: string): string {
  return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN - 1)}…` : text;
}

/** Gemini has all of its functions in one tool, so there the path leads to the function. */
function toolName(versions: unknown[], [key = "", index]: string[]): string {
  const tools = versions.map((tool) =>
    /^function_?declarations$/i.test(key) ? listOf(objectOf(tool)[key])[Number(index)] : tool,
  );
  const tool = objectOf(tools.find(Boolean));
  return shown(stringOf(tool.name ?? objectOf(tool.function).name ?? tool.type));
}
