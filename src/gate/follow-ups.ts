/** The trials that a round still owes because of how its first ones ended. */
import type { Course, Trial, TrialRequest } from "../domain/evidence.ts";
import { isGraded, recordingOf } from "./ledger.ts";

/** While confirming, even a stored recording that head followed to its end needs base to run it again. */
export function followUps(trials: readonly Trial[], round: number, course: Course): TrialRequest[] {
  const followed = new Set<number>();
  const replayed = new Set<number>();
  for (const { request } of trials) {
    if (request?.follows !== undefined) followed.add(request.follows);
    if (request?.replay) replayed.add(request.replay.of);
  }
  const stored = new Set(trials.filter(({ id, request }) => !request && replayed.has(id)).map(({ id }) => id));
  const owed: TrialRequest[] = [];
  for (const trial of trials) {
    const { id, request, result } = trial;
    if (!request || !result || followed.has(id)) continue;
    const { task } = request;
    const recording = recordingOf(trial);
    if (!isGraded(trial)) owed.push({ ...request, follows: id, retries: (request.retries ?? 0) + 1 });
    else if (request.purpose === "recording")
      owed.push({ side: "head", task, round, course, follows: id, ...(trial.recorded && { replay: { of: id } }) });
    else if (recording !== undefined && result.replayed && stored.has(recording)) {
      const { calls, difference } = result.replayed;
      if (difference !== undefined || course.confirming)
        owed.push({ side: "base", task, round, course, follows: id, replay: { of: recording, calls } });
    }
  }
  return owed;
}
