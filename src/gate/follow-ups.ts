/** The trials that a round still owes because of how its first ones ended. */
import type { GateState, Trial, TrialRequest } from "../domain/evidence.ts";
import type { TrialResult } from "../domain/trial.ts";
import { isGraded, recordingOf } from "../stats/samples.ts";
import { isBlameless } from "./rules/errors.ts";
import { hasGivenUpReplay, noiseOfBase } from "./trust.ts";

export function followUps(trials: readonly Trial[], round: number, course: GateState): TrialRequest[] {
  const followed = new Set<number>();
  const replayed = new Set<number>();
  for (const { request } of trials) {
    if (request?.follows !== undefined) followed.add(request.follows);
    if (request?.replay) replayed.add(request.replay.of);
  }
  const stored = new Set(trials.filter(({ id, request }) => !request && replayed.has(id)).map(({ id }) => id));
  const coupled = !hasGivenUpReplay(trials, course);
  const known = noiseOfBase(trials);
  const owed: TrialRequest[] = [];
  for (const trial of trials) {
    const { id, request, result } = trial;
    if (!request || !result || followed.has(id)) continue;
    const next = { task: request.task, round, course, follows: id };
    const recording = recordingOf(trial);
    if (!isGraded(trial)) {
      if (result.fault?.kind !== "replay") owed.push(retryOf(id, request, result));
    } else if (request.purpose === "recording")
      owed.push({ ...next, side: "head", ...(coupled && trial.recorded && { replay: { of: id } }) });
    else if (coupled && recording !== undefined && result.replayed) {
      // Base runs the recording again to go on live from where head left a stored one, to confirm a stored outcome, or
      // to show that it has the noise which head had.
      const { calls, difference, noise = [] } = result.replayed;
      const isStored = stored.has(recording);
      const isNewNoise = noise.some((kind) => (known.get(kind) ?? Infinity) >= request.round);
      if (isNewNoise || (isStored && (difference !== undefined || course.confirming)))
        owed.push({ ...next, side: "base", replay: { of: recording, ...(isStored && { calls }) } });
    }
  }
  return owed;
}

/** Head's error may have come from the recording, such as a stream that broke, so it then goes live. */
function retryOf(id: number, request: TrialRequest, result: TrialResult): TrialRequest {
  const retry = { ...request, follows: id, retries: (request.retries ?? 0) + 1 };
  if (isBlameless(result)) return retry;
  return { ...retry, erred: true, ...(request.side === "head" && result.replayed?.calls && { replay: undefined }) };
}
