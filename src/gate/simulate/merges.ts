/** A default branch that takes one simulated PR after another. */
import type { Evidence } from "../../domain/evidence.ts";
import type { TrialResult } from "../../domain/trial.ts";
import { isGraded } from "../../stats/samples.ts";
import { decide } from "../decide.ts";
import { historyLength, startsOfHistory } from "../history.ts";
import type { Simulated } from "./simulate.ts";

/** The tasks with the history that the next PR starts from, once this one is merged. */
export function tasksAfterMerge(start: Evidence, { trials, ruling, state }: Simulated): Evidence["tasks"] {
  // Only a finding says whether stored trials that were set aside were stale.
  const decision = state.storedAside ? decide({ ...start, trials }) : undefined;
  const starts = startsOfHistory(decision?.kind === "done" ? decision.finding.reasons : ruling.reasons);
  const added = new Map<string, TrialResult[]>(start.tasks.map(({ name }) => [name, []]));
  for (const { side, task, request, result } of trials.filter(isGraded))
    if (!request?.purpose && (side === "head" || !starts.head)) added.get(task)?.push(result);
  return start.tasks.map(({ history = [], ...task }) => {
    const kept = starts.base || starts.head ? [] : history;
    return { ...task, history: kept.concat(added.get(task.name) ?? []).slice(-historyLength(start.tasks.length)) };
  });
}
