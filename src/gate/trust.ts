/** Which tasks' replays count as evidence. No outcome plays a part in this. */
import type { Evidence, GateState, Trial } from "../domain/evidence.ts";
import { isGraded, isTwin, recordingOf } from "../stats/samples.ts";

export type Trust = (task: string) => boolean;

/**
 * A trial that could not go live after its replay is missing, and it is the very one that would have shown the change.
 * The pairs that are left would understate that, so none counts.
 */
export function hasReplayFailed(trials: readonly Trial[]): boolean {
  return trials.some(({ result }) => result?.fault?.kind === "replay");
}

export function hasGivenUpReplay(trials: readonly Trial[], course: GateState): boolean {
  return course.uncoupled === true || hasReplayFailed(trials);
}

/** Each kind of noise that base has shown against one of its own recordings, with the first round in which it did. */
export function noiseOfBase(trials: readonly Trial[]): Map<string, number> {
  const rounds = new Map<string, number>();
  for (const trial of trials) {
    const { request, result } = trial;
    if (!request || !result?.replayed?.noise || !isTwin(trial)) continue;
    for (const kind of result.replayed.noise) rounds.set(kind, Math.min(request.round, rounds.get(kind) ?? Infinity));
  }
  return rounds;
}

/** What head needed masked is a real difference, unless base needs it masked too when it runs again. */
export function trustOf({ trials, replay: coupling }: Pick<Evidence, "trials" | "replay">, course: GateState): Trust {
  if (!coupling) return () => true;
  if (hasGivenUpReplay(trials, course)) return () => false;
  const noisy = trials.filter((trial) => trial.result?.replayed?.noise && recordingOf(trial) !== undefined);
  if (noisy.length === 0) return () => true;
  const known = noiseOfBase(trials);
  const rerun = new Set(
    trials.filter((trial) => isTwin(trial) && isGraded(trial)).map(({ request }) => request?.replay?.of),
  );
  const differing = noisy.filter(
    (trial) => rerun.has(recordingOf(trial)) && trial.result?.replayed?.noise?.some((kind) => !known.has(kind)),
  );
  const distrusted = new Set(differing.map(({ task }) => task));
  return (task) => !distrusted.has(task);
}
