/** Which earlier trials count as evidence. None of these choices looks at whether a trial passed. */
import type { Task } from "../domain/task.ts";
import type { ModelVersion } from "../domain/trial.ts";
import type { TrialRecord } from "../store/trials.ts";
import { isGradedRecord } from "../store/trials.ts";

/** Graded trials of today's tasks whose model calls were made after `since`: the first given of each recording. */
export function usableTrials(trials: TrialRecord[], tasks: Task[], since: number): TrialRecord[] {
  const digests = new Map(tasks.map(({ name, digest }) => [name, digest]));
  const isSuperseded = supersededReplays(trials);
  const origins = new Set<number>();
  return trials.filter((trial) => {
    const { task, taskDigest, origin } = trial;
    if (!isGradedRecord(trial) || digests.get(task) !== taskDigest || origin.at < since || origins.has(origin.id))
      return false;
    if (isSuperseded(trial)) return false;
    origins.add(origin.id);
    return true;
  });
}

/** A comparison that went on to run a task live may have found that its replays of that task mislead. */
function supersededReplays(trials: TrialRecord[]): (trial: TrialRecord) => boolean {
  const keyOf = ({ comparison, task }: TrialRecord): string => `${comparison} ${task}`;
  const live = trials.filter(
    ({ contender, request }) => contender === "head" && !request.replay && !request.purpose && !request.follows,
  );
  const lastLive = new Map(live.sort((a, b) => a.id - b.id).map((trial) => [keyOf(trial), trial.id]));
  return (trial) => Boolean(trial.finished?.result.replayed?.calls) && trial.id < (lastLive.get(keyOf(trial)) ?? 0);
}

/**
 * Where a merged head differed from a task's recording at its first call, later builds will differ from those of the
 * builds before it too. The gate would take that for this head's change, and stop replaying the task.
 */
export function outdatedRecordings(history: TrialRecord[]): (trial: TrialRecord) => boolean {
  const changes = history.filter(({ request, finished }) => request.replay && finished?.result.replayed?.calls === 0);
  const lastChanges = new Map(changes.map((trial) => [trial.task, trial]));
  return ({ task, key, comparison, ofOtherBuild }) => {
    const change = lastChanges.get(task);
    return Boolean(ofOtherBuild && change && key !== change.key && comparison <= change.comparison);
  };
}

export function versionsOf({ finished }: TrialRecord): ModelVersion[] {
  return finished?.result.versions ?? [];
}

function comparedWith({ model, endpoint }: ModelVersion, others: ModelVersion[]): ModelVersion[] {
  return others.filter((other) => other.model === model && other.endpoint === endpoint);
}

/** Whether another version than one of `current` answered a call of the trial. */
export function isOfOtherVersion(trial: TrialRecord, current: ModelVersion[]): boolean {
  return versionsOf(trial).some((own) => comparedWith(own, current).some(({ version }) => version !== own.version));
}

/** Whether a version answers now that none of these trials met. A provider may answer with several at once. */
export function hasModelChanged(trials: TrialRecord[], current: ModelVersion[]): boolean {
  const met = trials.flatMap(versionsOf);
  return current.some((now) => {
    const before = comparedWith(now, met);
    return before.length > 0 && before.every(({ version }) => version !== now.version);
  });
}
