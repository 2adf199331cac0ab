/** The rules by which a branch's earlier trials stand in for base. None of them looks at whether a trial passed. */
import type { GateReason, Reason } from "../domain/verdict.ts";
import { clamp } from "../stats/numbers.ts";

/** Past this many trials of a task, more would hardly narrow its rate, and would only reach further into the past. */
const MOST_PER_TASK = 200;
/** A large suite needs few trials of each task, and a decision must stay quick. */
const LEAST_PER_TASK = 5;
/** About what a dozen verdicts at 5 points take, whatever the size of the suite. */
const IN_ALL = 5000;

/** How many trials of each task a suite of this size keeps. */
export function historyLength(tasks: number): number {
  return clamp(Math.floor(IN_ALL / tasks), LEAST_PER_TASK, MOST_PER_TASK);
}

/** The newest of each task's trials. They are given, and returned, oldest first. */
export function newestTrials<Kept extends { task: string }>(trials: readonly Kept[], tasks: number): Kept[] {
  const most = historyLength(tasks);
  const counts = new Map<string, number>();
  const isAmongNewest = ({ task }: Kept): boolean => {
    const newer = counts.get(task) ?? 0;
    counts.set(task, newer + 1);
    return newer < most;
  };
  return trials.toReversed().filter(isAmongNewest).reverse();
}

const CHANGES_OF_HEAD: Reason["kind"][] = [
  "gain",
  "pass-rate-fell",
  "score-fell",
  "task-broken",
  "over-limit",
  "bad-endings",
] satisfies GateReason["kind"][];

/**
 * The side from which the history starts anew, if these reasons confirm a change. That is head, once it is merged, if it
 * differs from base. It is base if fresh trials showed that the history no longer describes it.
 */
export function startsOfHistory(reasons: readonly Reason[]): Record<"base" | "head", boolean> {
  const kinds = reasons.map(({ kind }) => kind);
  return { base: kinds.includes("stale-baseline"), head: kinds.some((kind) => CHANGES_OF_HEAD.includes(kind)) };
}
