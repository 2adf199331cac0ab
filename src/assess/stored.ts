/** Which earlier trials count as evidence. None of these choices looks at whether a trial passed. */
import type { Task } from "../domain/task.ts";
import { SIDES, type Side } from "../domain/trial.ts";
import type { TrialRecord } from "../services/store/trials.ts";

export type BySide<T> = Record<Side, T>;

export function bySide<T>(make: (side: Side) => T): BySide<T> {
  return { base: make("base"), head: make("head") };
}

/** Graded trials of today's tasks whose model calls were made after `since`, one for each recording. */
export function usableTrials(trials: TrialRecord[], tasks: Task[], since: number): TrialRecord[] {
  const digests = new Map(tasks.map(({ name, digest }) => [name, digest]));
  const origins = new Set<number>();
  return trials.filter(({ task, taskDigest, origin, finished }) => {
    const graded = finished !== undefined && finished.result.outcome !== "error";
    if (!graded || digests.get(task) !== taskDigest || origin.at < since || origins.has(origin.id)) return false;
    origins.add(origin.id);
    return true;
  });
}

/** The version that answered a trial's live calls. A replayed call says nothing of today's. */
export function liveVersionOf({ finished }: TrialRecord): string | undefined {
  return finished?.result.paid.tokens ? finished.result.modelVersion : undefined;
}

/** Leaves out the trials that an older version of a side's model answered. */
export function ofNewestVersion(
  stored: BySide<TrialRecord[]>,
  models: BySide<string | undefined>,
): BySide<TrialRecord[]> {
  return bySide((side) => {
    const peers = SIDES.filter((other) => models[other] === models[side]).flatMap((other) => stored[other]);
    const newest = peers.toSorted((a, b) => a.id - b.id).findLast(liveVersionOf);
    return stored[side].filter((trial) => !isOfOtherVersion(trial, newest && liveVersionOf(newest)));
  });
}

export function isOfOtherVersion({ finished }: TrialRecord, version: string | undefined): boolean {
  const own = finished?.result.modelVersion;
  return own !== undefined && version !== undefined && own !== version;
}
