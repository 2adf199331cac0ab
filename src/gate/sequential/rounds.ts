/** Rounds that take tasks one after another, and the requests that any round becomes. */
import type { TrialRequest } from "../../domain/evidence.ts";
import { uniform } from "../../stats/random.ts";
import { isCompared, passesOf, type SampleView, type TaskRecord } from "../../stats/samples.ts";
import { driftOfBase, LIKELY_DRIFT_Z } from "../rules/baseline.ts";
import type { TaskAllocation } from "./allocation.ts";
import { allTrials, baseTrials, effortsOf, relativeMeans } from "./effort.ts";
import type { Look } from "./facts.ts";
import { expectedRate } from "./prior.ts";

/** A batch grows by up to a half if that covers the rest of the suite, which saves a round for only a few tasks. */
const MOST_STRETCH = 1.5;
/** The fewest tasks that can show stored trials to be stale. */
const SPOT_CHECKS = 8;
/** Each pair on a task makes its next this much dearer, so that a drop must show on many tasks and not on a few. */
const REPEAT_PRICE = 4;

/** In a small batch, time counts as much as money, since the rest of the test waits for it. */
const URGENT_TIME_COST = 1;

/** How much a trial of each task costs for its chance to show a drop. That is low for a quick task that base passes. */
function pricesOfEvidence({ records, costMeasure, replay }: Look): number[] {
  const efforts = effortsOf(records, costMeasure, baseTrials, URGENT_TIME_COST);
  return records.map(({ name, stored }, index) => {
    // A replay repeats its recording's outcome, so the choice of those must be blind to outcomes.
    const guide = replay.isReplayed(name) ? [] : stored;
    return (efforts[index] ?? 1) / expectedRate(passesOf(guide), guide.length);
  });
}

/** The tasks from the lowest price up. Each price is moved by up to a half, at random, so that the order varies. */
function byPrice({ records, evidence }: Look, prices: number[]): TaskRecord[] {
  return records
    .map((record, index) => ({ record, key: (0.5 + uniform(evidence.seed, index)) * (prices[index] ?? 1) }))
    .sort((a, b) => a.key - b.key)
    .map(({ record }) => record);
}

const cheapFirst = (look: Look): TaskRecord[] => byPrice(look, effortsOf(look.records, look.costMeasure, baseTrials));

/** The trials that about `most` tasks lack before their sides can be compared. */
export function cover(look: Look, view: SampleView, most = Number.POSITIVE_INFINITY): TaskAllocation[] {
  const uncovered = byPrice(look, pricesOfEvidence(look)).filter((record) => !isCompared(view(record)));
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

/** This many live pairs, from the tasks that have had the fewest. */
export function livePairs(look: Look, count: number): TaskAllocation[] {
  const fewestFirst = cheapFirst(look).sort((a, b) => pairsOf(a, "live") - pairsOf(b, "live"));
  return spread(fewestFirst, count).map(({ task, pairs }) => ({ task, base: pairs, head: pairs }));
}

/** This many pairs, where they show a drop for least. A task's price rises with the pairs that it has had. */
export function tellingPairs(look: Look, count: number): TaskAllocation[] {
  const prices = pricesOfEvidence(look);
  const repeated = look.records.map((record, index) => (prices[index] ?? 1) * REPEAT_PRICE ** pairsOf(record, "any"));
  return spread(byPrice(look, repeated), count).map(({ task, pairs }) =>
    look.replay.isReplayed(task) ? { task, pairs } : { task, base: pairs, head: pairs },
  );
}

/** Deals `count` pairs out to the tasks in turn. */
function spread(records: TaskRecord[], count: number): { task: string; pairs: number }[] {
  return records
    .slice(0, count)
    .map(({ name }, rank) => ({ task: name, pairs: Math.ceil((count - rank) / records.length) }));
}

/**
 * Fresh base trials on some of the tasks that head failed, which is where base would do better than stored trials that
 * are too low. More follow while it does. Stored outcomes play no part in the choice, so the comparison is fair.
 */
export function spotChecks(look: Look): TaskAllocation[] {
  if (look.state.storedAside) return [];
  const suspects = look.records.filter(({ stored, head }) => stored.length > 0 && passesOf(head) < head.length);
  const unchecked = new Set(suspects.filter(({ fresh }) => fresh.length === 0));
  const drift = driftOfBase(suspects, look.risks, LIKELY_DRIFT_Z);
  const due = drift && drift.fresh > drift.stored ? SPOT_CHECKS : SPOT_CHECKS - (suspects.length - unchecked.size);
  if (due <= 0) return [];
  const quickFirst = byPrice(look, effortsOf(look.records, look.costMeasure, baseTrials, URGENT_TIME_COST));
  const chosen = quickFirst.filter((record) => unchecked.has(record)).slice(0, due);
  return chosen.map(({ name }) => ({ task: name, base: 1 }));
}

/** The slowest tasks come first, so that the quick ones fill the slots at the end. A task's two sides alternate. */
export function requestsOf(look: Look, allocations: readonly TaskAllocation[]): TrialRequest[] {
  const { nextRound: round, state: course, replay } = look;
  const durations = relativeMeans(look.records, "durationS", allTrials);
  const durationOf = new Map(look.records.map(({ name }, index) => [name, durations[index] ?? 1]));
  const slowestFirst = allocations.toSorted((a, b) => (durationOf.get(b.task) ?? 1) - (durationOf.get(a.task) ?? 1));
  const requests: TrialRequest[] = [];
  for (const { task, base = 0, head = 0, pairs = 0, purpose } of slowestFirst)
    for (let turn = 0; turn < Math.max(base, head, pairs); turn++) {
      if (turn < base) requests.push({ side: "base", task, round, course, ...(purpose && { purpose }) });
      if (turn < head) requests.push({ side: "head", task, round, course, ...(purpose && { purpose }) });
      if (turn < pairs) requests.push({ ...replay.nextPair(task), round, course });
    }
  return round === 0 ? withQuickTrialsFirst(look, requests) : requests;
}

/**
 * A quick live base trial leads the first round: it shows that the agent starts, and which model version answers now.
 * The others wait for each side's first trial, so the quickest come first here.
 */
function withQuickTrialsFirst(look: Look, requests: TrialRequest[]): TrialRequest[] {
  const { nextRound: round, state: course } = look;
  const quickest = requests.at(-1)?.task;
  const ordered = [
    ...requests.filter(({ task }) => task === quickest),
    ...requests.filter(({ task }) => task !== quickest),
  ];
  const [first] = ordered;
  return !first || (first.side === "base" && !first.replay)
    ? ordered
    : [{ side: "base", task: first.task, round, course }, ...ordered];
}
