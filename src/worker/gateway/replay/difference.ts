/** The first thing in which two requests differ, noise aside, in words that fit on a line of a report. */
import { isObject, objectOf, stringOf } from "../json.ts";
import type { Part } from "../protocols/protocol.ts";
import { compareTexts, type Rule, rulesFor } from "./noise.ts";
import type { Seen } from "./recording.ts";

export interface Comparison {
  recordedAtMs: number;
  nowMs: number;
  policy: Rule[];
  /** Puts this trial's paths and ids in the place of the recorded trial's. */
  translate(text: string): string;
  /** Whether two pieces were found equal before. */
  isSettled(recorded: string, live: string): boolean;
  /** Filled with the noise that the model may quote, as it was and as it is now. */
  renamed: [string, string][];
}

interface Change {
  path: string[];
  what: string;
}

const PART_NAMES: Record<Part["role"], string> = {
  system: "the system prompt",
  user: "a user message",
  assistant: "the model's earlier answer",
  tool: "a tool result",
};

export function differenceOf(recorded: Seen, live: Seen, comparison: Comparison): string | undefined {
  if (recorded.model !== live.model) return `the model was ${recorded.model} and is ${live.model}`;
  if (recorded.endpoint !== live.endpoint) return `the endpoint was ${recorded.endpoint} and is ${live.endpoint}`;
  const changeOf = (before: string, now: string, rules: Rule[]): Change | undefined =>
    before === now || comparison.isSettled(before, now)
      ? undefined
      : changeIn(JSON.parse(before), JSON.parse(now), [], rules, comparison);

  const parameter = changeOf(recorded.parameters, live.parameters, []);
  if (parameter) return `the parameter ${shown(parameter.path.join("."))} ${parameter.what}`;
  const tool = changeOf(recorded.tools, live.tools, comparison.policy);
  if (tool) return `the definition of the tool ${toolName(tool, live.tools, recorded.tools)} ${tool.what}`;
  for (let index = 0; index < Math.max(recorded.parts.length, live.parts.length); index++) {
    const [before, now] = [recorded.parts[index], live.parts[index]];
    if (before === now) continue;
    const role = roleOf(now ?? before ?? "");
    if (!before || !now) return `${PART_NAMES[role]} ${now ? "is new" : "is missing"}`;
    if (roleOf(before) !== role) return `${PART_NAMES[role]} is in the place of ${PART_NAMES[roleOf(before)]}`;
    const change = changeOf(before, now, rulesFor(role === "tool", comparison.policy));
    if (change) return `${PART_NAMES[role]} ${change.what}`;
  }
  return undefined;
}

/** A part as a piece of `Seen`. The role comes first, where it can be read without parsing the rest. */
export function pieceOf({ role, value }: Part): string {
  return JSON.stringify([role, value]);
}

function roleOf(piece: string): Part["role"] {
  return piece.slice(2, piece.indexOf('"', 2)) as Part["role"];
}

function changeIn(before: unknown, now: unknown, path: string[], rules: Rule[], by: Comparison): Change | undefined {
  if (before === now) return undefined;
  if (typeof before === "string" && typeof now === "string") return changeInText(before, now, path, rules, by);
  const alike = (Array.isArray(before) && Array.isArray(now)) || (isObject(before) && isObject(now));
  if (!alike) return { path, what: wasAndIs(JSON.stringify(before), JSON.stringify(now)) };
  const [left, right] = [new Map(Object.entries(before)), new Map(Object.entries(now))];
  for (const key of new Set([...left.keys(), ...right.keys()])) {
    const change = changeIn(left.get(key), right.get(key), [...path, key], rules, by);
    if (change) return change;
  }
  // A model reads a schema's properties in order, and fills them in that order.
  const [order, newOrder] = [[...left.keys()].join(", "), [...right.keys()].join(", ")];
  return path.at(-1) === "properties" && order !== newOrder ? { path, what: wasAndIs(order, newOrder) } : undefined;
}

function changeInText(before: string, now: string, path: string[], rules: Rule[], by: Comparison): Change | undefined {
  const text = by.translate(before);
  if (text === now) return undefined;
  const likeness = compareTexts({ text, atMs: by.recordedAtMs }, { text: now, atMs: by.nowMs }, rules);
  if (likeness.same) {
    for (const pair of likeness.renamed) by.renamed.push(pair);
    return undefined;
  }
  const { recorded, live } = likeness;
  let parted = 0;
  while (parted < recorded.length && recorded[parted] === live[parted]) parted++;
  const from = Math.max(0, parted - 20);
  const excerpt = (whole: string): string => JSON.stringify(`${from > 0 ? "…" : ""}${whole.slice(from, from + 80)}`);
  return { path, what: wasAndIs(excerpt(recorded), excerpt(live)) };
}

function wasAndIs(before: string | undefined, now: string | undefined): string {
  return `was ${shown(before ?? "absent")} and is ${shown(now ?? "absent")}`;
}

function shown(text: string): string {
  return text.length > 70 ? `${text.slice(0, 69)}…` : text;
}

function toolName({ path }: Change, ...lists: string[]): string {
  const tool = objectOf(lists.map((list) => JSON.parse(list)[path[0] ?? 0]).find(Boolean));
  return shown(stringOf(tool.name ?? objectOf(tool.function).name ?? tool.type));
}
