/** Rounds that take tasks one after another, and the requests that any round becomes. */
import type { TrialRequest } from "../../domain/evidence.ts";
import { uniform } from "../../stats/random.ts";
import { isCompared, passesOf, type SampleView, type TaskRecord } from "../../stats/samples.ts";
import { driftOfBase, LIKELY_DRIFT_Z } from "../rules/baseline.ts";
import { baseTrials, relativeMeans, type TaskAllocation } from "./allocation.ts";
import type { Look } from "./facts.ts";

/** A batch grows by up to a half if that covers the rest of the suite, which saves a round for only a few tasks. */
const MOST_STRETCH = 1.5;
/** The fewest tasks that can show stored trials to be stale. */
const SPOT_CHECKS = 8;

/** The tasks in a random order that favours cheap ones. */
function cheapFirst({ costMeasure, evidence }: Look, records: readonly TaskRecord[]): TaskRecord[] {
  const costs = relativeMeans(records, costMeasure, baseTrials);
  return records
    .map((record, index) => ({ record, key: -Math.log(uniform(evidence.seed, index)) * (costs[index] ?? 1) }))
    .sort((a, b) => a.key - b.key)
    .map(({ record }) => record);
}

/** The trials that about `most` tasks lack before their sides can be compared. */
export function cover(look: Look, view: SampleView, most = Number.POSITIVE_INFINITY): TaskAllocation[] {
  const uncovered = cheapFirst(look, look.records).filter((record) => !isCompared(view(record)));
  const batch = uncovered.length > MOST_STRETCH * most ? uncovered.slice(0, most) : uncovered;
  return batch.map((record) => {
    const [task, { base, head }] = [record.name, view(record)];
    if (head.length > 0) return { task, base: 1 };
    return look.replay.isReplayed(task) ? { task, pairs: 1 } : { task, base: base.length > 0 ? 0 : 1, head: 1 };
  });
}

/** How often a task's sides have run side by side: live, or in either way. */
export function pairsOf({ interleaved, pairs }: TaskRecord, kind: "live" | "any"): number {
  return interleaved.length + (kind === "live" ? 0 : pairs.length);
}

/** This many pairs, from the tasks that have run side by side the least. */
export function sideBySide(look: Look, count: number, kind: "live" | "any"): TaskAllocation[] {
  return cheapFirst(look, look.records)
    .sort((a, b) => pairsOf(a, kind) - pairsOf(b, kind))
    .slice(0, count)
    .map(({ name: task }, rank) => {
      const pairs = Math.ceil((count - rank) / look.records.length);
      return kind === "any" && look.replay.isReplayed(task) ? { task, pairs } : { task, base: pairs, head: pairs };
    });
}

/**
 * Fresh base trials on some of the tasks that head failed, which is where base would do better than stored trials that
 * are too low. More follow while it does. Stored outcomes play no part in the choice, so the comparison is fair.
 */
export function spotChecks(look: Look): TaskAllocation[] {
  if (look.state.storedAside) return [];
  const suspects = look.records.filter(({ stored, head }) => stored.length > 0 && passesOf(head) < head.length);
  const unchecked = suspects.filter(({ fresh }) => fresh.length === 0);
  const drift = driftOfBase(suspects, look.risks, LIKELY_DRIFT_Z);
  const due = drift && drift.fresh > drift.stored ? SPOT_CHECKS : SPOT_CHECKS - (suspects.length - unchecked.length);
  const chosen = due > 0 ? cheapFirst(look, unchecked).slice(0, due) : [];
  return chosen.map(({ name }) => ({ task: name, base: 1 }));
}

/** Each task's first trials come before any task's second, and a task's two sides are next to each other. */
export function requestsOf(look: Look, allocations: readonly TaskAllocation[]): TrialRequest[] {
  const { nextRound: round, state: course, replay } = look;
  const turns: TrialRequest[][] = [];
  const add = (turn: number, request: TrialRequest): void => {
    turns[turn] ??= [];
    turns[turn].push(request);
  };
  for (const { task, base = 0, head = 0, pairs = 0, purpose } of allocations) {
    const recheck = purpose && { purpose };
    for (let turn = 0; turn < base; turn++) add(turn, { side: "base", task, round, course, ...recheck });
    for (let turn = 0; turn < head; turn++) add(turn, { side: "head", task, round, course, ...recheck });
    for (let turn = 0; turn < pairs; turn++) add(turn, { ...replay.nextPair(task), round, course });
  }
  return round === 0 ? withLiveBaseFirst(look, turns.flat()) : turns.flat();
}

/** A live base trial leads the first round: it shows that the agent starts, and which model version answers now. */
function withLiveBaseFirst({ records, costMeasure }: Look, requests: TrialRequest[]): TrialRequest[] {
  const [first] = requests;
  if (!first || (first.side === "base" && !first.replay)) return requests;
  const costs = relativeMeans(records, costMeasure, baseTrials);
  const cheapest = costs.reduce((best, cost, index) => (cost < (costs[best] ?? cost) ? index : best), 0);
  const task = records[cheapest]?.name ?? first.task;
  return [{ side: "base", task, round: first.round, course: first.course }, ...requests];
}
