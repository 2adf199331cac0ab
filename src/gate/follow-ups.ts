/** The trials that a round still needs because of how its first ones ended: retries, and the other halves of pairs. */
import type { GateState, Trial, TrialRequest } from "../domain/evidence.ts";
import type { TrialResult } from "../domain/trial.ts";
import { isGraded, recordingOf } from "../stats/samples.ts";
import { hasGivenUpReplay, noiseOfBase } from "./replay.ts";
import { isBlameless } from "./rules/errors.ts";

export function followUps(trials: readonly Trial[], round: number, state: GateState): TrialRequest[] {
  if (!trials.some(mayNeedFollowUp)) return [];
  const followed = new Set<number>();
  const replayed = new Set<number>();
  for (const { request } of trials) {
    if (request?.follows !== undefined) followed.add(request.follows);
    if (request?.replay) replayed.add(request.replay.of);
  }
  const stored = new Set(trials.filter(({ id, request }) => !request && replayed.has(id)).map(({ id }) => id));
  const mayReplay = !hasGivenUpReplay(trials, state);
  const knownNoise = noiseOfBase(trials);
  const owed: TrialRequest[] = [];
  for (const trial of trials) {
    const { id, request, result } = trial;
    if (!request || !result || followed.has(id)) continue;
    const next = { task: request.task, round, course: state, follows: id };
    const recording = recordingOf(trial);
    if (!isGraded(trial)) {
      if (result.fault?.kind !== "replay") owed.push(retryOf(id, request, result));
    } else if (request.purpose === "recording")
      owed.push({ ...next, side: "head", ...(mayReplay && trial.recorded && { replay: { of: id } }) });
    else if (mayReplay && recording !== undefined && result.replayed) {
      // Base replays the recording too, for one of three reasons: to show that it has the noise which head had, to go
      // on live from the call at which head differed from a stored recording, or to confirm a stored outcome.
      const { calls, difference, noise = [] } = result.replayed;
      const isStored = stored.has(recording);
      const isNewNoise = noise.some((kind) => (knownNoise.get(kind) ?? Infinity) >= request.round);
      if (isNewNoise || (isStored && (difference !== undefined || state.confirming)))
        owed.push({ ...next, side: "base", replay: { of: recording, ...(isStored && { calls }) } });
    }
  }
  return owed;
}

function mayNeedFollowUp({ request, result }: Trial): boolean {
  return (
    request !== undefined &&
    (result?.outcome === "error" || request.replay !== undefined || request.purpose === "recording")
  );
}

/** Head's error may have come from the recording, such as a stream that broke, so its retry runs live. */
function retryOf(id: number, request: TrialRequest, result: TrialResult): TrialRequest {
  const retry = { ...request, follows: id, retries: (request.retries ?? 0) + 1 };
  if (isBlameless(result)) return retry;
  return { ...retry, erred: true, ...(request.side === "head" && result.replayed?.calls && { replay: undefined }) };
}
