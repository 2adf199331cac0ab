/** Small drops can each pass and still add up. This compares the default branch with an earlier commit, the anchor. */
import type { Side } from "../domain/trial.ts";
import type { Counts, Finding, TaskFigures } from "../domain/verdict.ts";
import { sumOf } from "../stats/numbers.ts";

/** The latest merges are pooled, since one assessment alone often looks low by chance. Set by simulation. */
const POOLED_MERGES = 2;

/**
 * Whether trials that are already paid for put the branch `tolerance` points under the anchor, which is worth confirming.
 * `anchor` is the latest finding whose base is the anchor, and `merged` those of the PRs since then, oldest first.
 */
export function looksDeclined(anchor: Finding, merged: readonly Finding[], tolerance: number): boolean {
  const drops = merged
    .slice(-POOLED_MERGES)
    .map((finding) => sharedRate(anchor, "base", finding) - sharedRate(finding, "head", anchor))
    .filter(Number.isFinite);
  return drops.length > 0 && (100 * sumOf(drops, Number)) / drops.length >= tolerance;
}

/** A side's pass rate on the tasks that `other` has too. It starts from the suite's rate, which leaves out rechecks. */
function sharedRate(finding: Finding, side: Side, other: Finding): number {
  const shared = new Set(comparedTasks(other).map(({ name }) => name));
  const tasks = comparedTasks(finding);
  const unshared = tasks.filter(({ name }) => !shared.has(name));
  const total = (finding.passRate?.[side] ?? Number.NaN) * tasks.length;
  return (total - sumOf(unshared, (task) => task[side].passed / graded(task[side]))) / (tasks.length - unshared.length);
}

function comparedTasks({ tasks }: Finding): TaskFigures[] {
  return tasks.filter(({ base, head }) => graded(base) > 0 && graded(head) > 0);
}

function graded({ passed, failed }: Counts): number {
  return passed + failed;
}

/**
 * Whether an assessment of the tip against the anchor confirms a decline. Its own verdict is not enough: the tip was
 * picked for looking low, and its trials count again.
 */
export function confirmsDecline({ reasons, passRate }: Finding): boolean {
  const fell = reasons.some(({ kind }) => kind === "pass-rate-fell" || kind === "task-broken");
  return fell && passRate !== undefined && passRate.interval.high < 0;
}
