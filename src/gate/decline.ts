/** Small drops can each pass and still add up. This compares the default branch with an earlier commit, the anchor. */
import type { Side } from "../domain/trial.ts";
import type { Counts, Finding, TaskFigures } from "../domain/verdict.ts";
import { meanOf, sumOf } from "../stats/numbers.ts";

/** The latest merges are pooled, since one assessment alone often looks low by chance. Set by simulation. */
const POOLED_MERGES = 2;

/**
 * Whether trials that are already paid for put the branch the tolerance under the anchor, which is worth confirming.
 * `anchor` is the latest finding whose base is the anchor, and `merged` those of the PRs since then, oldest first.
 */
export function looksDeclined(anchor: Finding, merged: readonly Finding[]): boolean {
  const tolerance = (merged.at(-1) ?? anchor).passRate?.tolerance ?? Number.POSITIVE_INFINITY;
  const drops = merged
    .slice(-POOLED_MERGES)
    .map((finding) => sharedRate(anchor, "base", finding) - sharedRate(finding, "head", anchor))
    .filter(Number.isFinite);
  const scoreDrops = merged
    .slice(-POOLED_MERGES)
    .flatMap(({ score }) => (score && anchor.score ? anchor.score.base - score.head : []));
  return [drops, scoreDrops].some((each) => 100 * meanOf(each, Number) >= tolerance);
}

/** A side's pass rate on the tasks that `other` has too. It starts from the suite's rate, which leaves out rechecks. */
function sharedRate(finding: Finding, side: Side, other: Finding): number {
  const shared = new Set(comparedTasks(other).map(({ name }) => name));
  const tasks = comparedTasks(finding);
  const unshared = tasks.filter(({ name }) => !shared.has(name));
  const rateOf = (task: TaskFigures): number => {
    const counts = task[task.movement === "deferred" ? "base" : side];
    return counts.passed / graded(counts);
  };
  const total = (finding.passRate?.[side] ?? Number.NaN) * tasks.length;
  return (total - sumOf(unshared, rateOf)) / (tasks.length - unshared.length);
}

function comparedTasks({ tasks }: Finding): TaskFigures[] {
  return tasks.filter(({ base, head, movement }) => movement === "deferred" || (graded(base) > 0 && graded(head) > 0));
}

function graded({ passed, failed }: Counts): number {
  return passed + failed;
}

/**
 * Whether an assessment of the tip against the anchor confirms a decline. Its own verdict is not enough: the tip was
 * picked for looking low, and its trials count again.
 */
export function confirmsDecline({ reasons, passRate, score }: Finding): boolean {
  if (reasons.some(({ kind }) => kind === "score-fell")) return score !== undefined && score.interval.high < 0;
  const fell = reasons.some(({ kind }) => kind === "pass-rate-fell" || kind === "task-broken");
  return fell && passRate !== undefined && passRate.interval.high < 0;
}
