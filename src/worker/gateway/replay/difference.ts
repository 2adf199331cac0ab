/** The first thing in which two requests differ, noise aside, in words that fit on a line of a report. */
import { isObject, listOf, objectOf, stringOf } from "../json.ts";
import type { ConversationPart, Protocol } from "../protocols/protocol.ts";
import { frozenDate } from "./dates.ts";
import type { Names } from "./names.ts";
import { compareTexts, haveOneForm, kindOf, type Masked, type Rule, rulesFor } from "./noise.ts";
import { type Place, piecesOf, rankOf, roleOf, type Seen } from "./seen.ts";
import type { Substitution, Substitutions } from "./substitutions.ts";

/** What is known before two requests are compared. */
export interface Comparer {
  protocol: Protocol;
  recordedAtMs: number;
  nowMs: number;
  policy: Rule[];
  names: Names;
  substitutions: Substitutions;
  /** Whether two pieces were found equal before, in this place. */
  isSettled(place: Place, recorded: string, live: string): boolean;
}

/** Something that differs and was taken for noise. */
export interface Noise extends Substitution {
  /** Such as `date in the system prompt`. None where only names were translated. */
  kinds: string[];
  masked: Masked[];
  translated: boolean;
}

interface Change {
  path: string[];
  what: string;
}

/** One piece's comparison. */
interface Walk extends Comparer {
  rules: Rule[];
  partName: string;
  noise: Noise[];
}

const PART_NAMES: Record<ConversationPart["role"], string> = {
  system: "the system prompt",
  user: "a user message",
  assistant: "the model's earlier answer",
  tool: "a tool result",
};

/** The first difference, or else all that was taken for noise. */
export function compareRequests(recorded: Seen, live: Seen, comparer: Comparer): string | Noise[] {
  if (recorded.model !== live.model) return `the model was ${recorded.model} and is ${live.model}`;
  if (recorded.endpoint !== live.endpoint) return `the endpoint was ${recorded.endpoint} and is ${live.endpoint}`;
  const noise: Noise[] = [];
  const exact: Walk = { ...comparer, rules: [], partName: "", noise };
  const delivery = changeIn(JSON.parse(recorded.delivery), JSON.parse(live.delivery), [], exact);
  if (delivery) return `${describeDelivery(delivery.path)} ${delivery.what}`;
  for (const { place, before, now } of pairsOf(recorded, live)) {
    if (before !== undefined && now !== undefined && comparer.isSettled(place, before, now)) continue;
    const difference = differenceIn(place, before, now, exact);
    if (difference) return difference;
  }
  return noise;
}

export function pairsOf(recorded: Seen, live: Seen): { place: Place; before?: string; now?: string }[] {
  const pairs = new Map<string, { place: Place; before?: string; now?: string }>();
  for (const [place, before] of piecesOf(recorded)) pairs.set(place.join("\n"), { place, before });
  for (const [place, now] of piecesOf(live))
    pairs.set(place.join("\n"), { ...pairs.get(place.join("\n")), place, now });
  return [...pairs.values()].sort((a, b) => rankOf(a.place[0]) - rankOf(b.place[0]));
}

function differenceIn(place: Place, before: string | undefined, now: string | undefined, by: Walk): string | undefined {
  const frozen = before && now && frozenDate({ text: before, atMs: by.recordedAtMs }, { text: now, atMs: by.nowMs });
  if (before === now && !frozen) return undefined;
  const [was, is] = [before, now].map((piece): unknown => piece && JSON.parse(piece));
  const [oldRole, role] = [was, is].map((value) =>
    value === undefined ? undefined : roleOf(by.protocol, place, value),
  );
  if (role && oldRole !== role)
    return `${PART_NAMES[role]} ${oldRole ? `is in the place of ${PART_NAMES[oldRole]}` : "is new"}`;
  if (oldRole && !role) return `${PART_NAMES[oldRole]} is missing`;

  const isTool = place[0] === "tools";
  const partName = role ? PART_NAMES[role] : isTool ? "a tool's definition" : "a parameter";
  const rules = role ? rulesFor(role === "tool", by.policy) : isTool ? by.policy : [];
  const change = changeIn(was, is, place, { ...by, rules, partName });
  if (!change)
    return frozen && role !== "assistant" ? `${partName} still has the recording's date, ${frozen}` : undefined;
  if (role) return `${partName} ${change.what}`;
  if (isTool)
    return `the definition of the tool ${toolName([is, was], change.path.slice(place.length))} ${change.what}`;
  return `the parameter ${shown(change.path.join("."))} ${change.what}`;
}

function describeDelivery([key, header]: string[]): string {
  if (header) return `the header ${header}`;
  return (
    { streaming: "streaming", webSocket: "the use of a WebSocket" }[key ?? ""] ?? "the number of items given by id"
  );
}

function changeIn(before: unknown, now: unknown, path: string[], by: Walk): Change | undefined {
  if (before === now) return undefined;
  if (by.protocol.unseen.test(path.join(".")) && haveOneForm(before, now)) return changeInUnseen(before, now, path, by);
  if (typeof before === "string" && typeof now === "string") return changeInText(before, now, path, by);
  const alike = (Array.isArray(before) && Array.isArray(now)) || (isObject(before) && isObject(now));
  if (!alike) return { path, what: wasAndIs(JSON.stringify(before), JSON.stringify(now)) };
  const [left, right] = [new Map(Object.entries(before)), new Map(Object.entries(now))];
  for (const key of new Set([...left.keys(), ...right.keys()])) {
    const change = changeIn(left.get(key), right.get(key), [...path, key], by);
    if (change) return change;
  }
  // A model reads a schema's properties in order, and fills them in that order.
  const [order, newOrder] = [[...left.keys()].join(", "), [...right.keys()].join(", ")];
  return path.at(-1) === "properties" && order !== newOrder ? { path, what: wasAndIs(order, newOrder) } : undefined;
}

function changeInUnseen(before: unknown, now: unknown, path: string[], by: Walk): Change | undefined {
  const kinds = [`field ${path.filter((key) => !/^\d+$/.test(key)).join(".")}`];
  return takeForNoise(
    { path, recorded: String(before), live: String(now), unseen: true, kinds, masked: [], translated: false },
    by,
  );
}

function changeInText(recorded: string, live: string, path: string[], by: Walk): Change | undefined {
  const text = by.names.translate(recorded);
  const likeness =
    text === live
      ? { same: true as const, masked: [] }
      : compareTexts({ text, atMs: by.recordedAtMs }, { text: live, atMs: by.nowMs }, by.rules);
  if (likeness.same) {
    const { masked } = likeness;
    const kinds = masked.map((value) => `${kindOf(value)} in ${by.partName}`);
    return takeForNoise({ path, recorded, live, kinds, masked, translated: text !== recorded }, by);
  }
  let parted = 0;
  while (parted < likeness.recorded.length && likeness.recorded[parted] === likeness.live[parted]) parted++;
  const from = Math.max(0, parted - 20);
  const excerpt = (whole: string): string => JSON.stringify(`${from > 0 ? "…" : ""}${whole.slice(from, from + 80)}`);
  return { path, what: wasAndIs(excerpt(likeness.recorded), excerpt(likeness.live)) };
}

function takeForNoise(noise: Noise, by: Walk): Change | undefined {
  if (!by.substitutions.fits(noise)) return { path: noise.path, what: "does not repeat from call to call as it did" };
  by.noise.push(noise);
  return undefined;
}

function wasAndIs(before: string | undefined, now: string | undefined): string {
  return `was ${shown(before ?? "absent")} and is ${shown(now ?? "absent")}`;
}

function shown(text: string): string {
  return text.length > 70 ? `${text.slice(0, 69)}…` : text;
}

/** Gemini has all of its functions in one tool, so there the path leads to the function. */
function toolName(versions: unknown[], [key = "", index]: string[]): string {
  const tools = versions.map((tool) =>
    /^function_?declarations$/i.test(key) ? listOf(objectOf(tool)[key])[Number(index)] : tool,
  );
  const tool = objectOf(tools.find(Boolean));
  return shown(stringOf(tool.name ?? objectOf(tool.function).name ?? tool.type));
}
