/** Rounds that take tasks one after another, and the requests that any round becomes. */
import type { GateState, TrialRequest } from "../domain/evidence.ts";
import { uniform } from "../stats/random.ts";
import { isCompared, type Sample, type TaskRecord } from "../stats/samples.ts";
import type { Breakage } from "./rules/broken.ts";
import { baseTrials, type Field, relativeMeans, type TaskAllocation } from "./sequential/placement.ts";

/** About the fewest tasks on which a collapse can be shown. */
export const BATCH = 16;

/** Indexes of the tasks in a random order that favours cheap ones. */
function cheapFirst({ records, measure, seed }: Field): number[] {
  const keys = relativeMeans(records, measure, baseTrials).map((cost, index) => -Math.log(uniform(seed, index)) * cost);
  return [...keys.keys()].sort((a, b) => (keys[a] ?? 0) - (keys[b] ?? 0));
}

export function cheapRecordsFirst(field: Field): TaskRecord[] {
  return cheapFirst(field).flatMap((index) => field.records[index] ?? []);
}

function pairOrder({ coupling }: Field, task: string, count = 1, live = false): TaskAllocation {
  return !live && coupling.couples(task)
    ? { task, base: 0, head: 0, pairs: count }
    : { task, base: count, head: count, pairs: 0 };
}

/** What up to `most` tasks lack to be compared.  */
export function coverOrders(
  field: Field,
  samples: readonly Sample[],
  most = Number.POSITIVE_INFINITY,
): TaskAllocation[] {
  const orders: TaskAllocation[] = [];
  for (const index of cheapFirst(field)) {
    const [record, sample] = [field.records[index], samples[index]];
    if (!record || !sample || isCompared(sample)) continue;
    const order = pairOrder(field, record.name);
    if (sample.head.length > 0) orders.push({ task: record.name, base: 1, head: 0, pairs: 0 });
    else orders.push(sample.base.length > 0 ? { ...order, base: 0 } : order);
  }
  return orders.length > 1.5 * most ? orders.slice(0, most) : orders;
}

export const livePairsOf = ({ interleaved }: TaskRecord): number => interleaved.length;

export function pairsOf({ interleaved, pairs }: TaskRecord): number {
  return interleaved.length + pairs.length;
}

/** This many pairs, from the tasks that have run side by side the least. With `live`, coupled pairs do not count. */
export function sideBySideOrders(field: Field, count: number, live = false): TaskAllocation[] {
  const records = cheapRecordsFirst(field);
  const countOf = live ? livePairsOf : pairsOf;
  return records
    .sort((a, b) => countOf(a) - countOf(b))
    .slice(0, count)
    .map(({ name }, rank) => pairOrder(field, name, Math.ceil((count - rank) / records.length), live));
}

/** Each task's first trials come before any task's second, and a task's two sides are next to each other. */
export function requestsOf(
  { coupling }: Field,
  orders: readonly TaskAllocation[],
  rechecks: Breakage["rechecks"],
  round: number,
  course: GateState,
): TrialRequest[] {
  const turns: TrialRequest[][] = [];
  const add = (turn: number, request: TrialRequest): void => {
    const requests = turns[turn];
    if (requests) requests.push(request);
    else turns[turn] = [request];
  };
  for (const { task, base, head } of rechecks) {
    for (let turn = 0; turn < base; turn++) add(turn, { side: "base", task, round, course, purpose: "recheck" });
    for (let turn = 0; turn < head; turn++) add(turn, { side: "head", task, round, course, purpose: "recheck" });
  }
  for (const { task, base, head, pairs } of orders) {
    for (let turn = 0; turn < base; turn++) add(turn, { side: "base", task, round, course });
    for (let turn = 0; turn < head; turn++) add(turn, { side: "head", task, round, course });
    for (let turn = 0; turn < pairs; turn++) add(turn, { ...coupling.nextPair(task), round, course });
  }
  return ([] as TrialRequest[]).concat(...turns);
}

/** A live base trial leads the first round: it shows that the agent starts, and which model version answers now. */
export function withLiveBaseFirst({ records, measure }: Field, requests: TrialRequest[]): TrialRequest[] {
  const [first] = requests;
  if (!first || (first.side === "base" && !first.replay)) return requests;
  const costs = relativeMeans(records, measure, baseTrials);
  const cheapest = costs.reduce((best, cost, index) => (cost < (costs[best] ?? cost) ? index : best), 0);
  const task = records[cheapest]?.name ?? first.task;
  return [{ side: "base", task, round: first.round, course: first.course }, ...requests];
}
