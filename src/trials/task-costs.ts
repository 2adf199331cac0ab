/** What each task's trials have cost, so that the launcher can tell how many fit in a budget at once. */
import type { TrialRecord } from "../store/trials.ts";
import { isGradedRecord } from "../store/trials.ts";

export interface TaskCosts {
  add(trial: TrialRecord): void;
  /** Absent until a trial of the task has a price. */
  meanUsdOf(task: string): number | undefined;
}

export function createTaskCosts(earlier: TrialRecord[]): TaskCosts {
  const sums = new Map<string, { trials: number; usd: number }>();
  function add(trial: TrialRecord): void {
    const cost = isGradedRecord(trial) ? trial.finished.result.measures.costUsd : undefined;
    if (cost === undefined) return;
    const { trials, usd } = sums.get(trial.task) ?? { trials: 0, usd: 0 };
    sums.set(trial.task, { trials: trials + 1, usd: usd + cost });
  }
  for (const trial of earlier) add(trial);
  return {
    add,
    meanUsdOf(task) {
      const sum = sums.get(task);
      return sum && sum.usd / sum.trials;
    },
  };
}
