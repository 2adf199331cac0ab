/** Which tasks to replay, with which recordings, and whose replays count as evidence. No outcome plays a part in this. */
import type { Evidence, GateState, Trial, TrialRequest } from "../domain/evidence.ts";
import { isBaseReplay, isGraded, isRecheck, recordingOf } from "../stats/samples.ts";

/** Where head differs from a stored recording, both sides pay for the rest. Past a half, replay costs more than none. */
const MOST_LIVE_SHARE = 0.5;

/**
 * A trial that could not go live after its replay is missing, and it is the very one that would have shown the change.
 * The remaining pairs would understate that change, so after such a failure none of them counts.
 */
export function hasGivenUpReplay(trials: readonly Trial[], state: GateState): boolean {
  return state.uncoupled === true || trials.some(({ result }) => result?.fault?.kind === "replay");
}

/** Each kind of noise that base has shown against one of its own recordings, with the first round in which it did. */
export function noiseOfBase(trials: readonly Trial[]): Map<string, number> {
  const rounds = new Map<string, number>();
  for (const trial of trials) {
    const { request, result } = trial;
    if (!request || !result?.replayed?.noise || !isBaseReplay(trial)) continue;
    for (const kind of result.replayed.noise) rounds.set(kind, Math.min(request.round, rounds.get(kind) ?? Infinity));
  }
  return rounds;
}

/**
 * Says whether a task's pairs count. Replay ignores noise such as a date. If head had some that base does not have when
 * it replays the same recording, then it was a real difference, and the pairs would hide its effect.
 */
export function replayValidity({ trials, replay }: Evidence, state: GateState): (task: string) => boolean {
  if (!replay) return () => true;
  if (hasGivenUpReplay(trials, state)) return () => false;
  const knownNoise = noiseOfBase(trials);
  const baseReplays = trials.filter((trial) => isBaseReplay(trial) && isGraded(trial));
  const replayedByBase = new Set(baseReplays.flatMap(({ request }) => request?.replay?.of ?? []));
  const invalid = new Set<string>();
  for (const trial of trials) {
    const recording = recordingOf(trial);
    if (recording === undefined || !replayedByBase.has(recording)) continue;
    if (trial.result?.replayed?.noise?.some((kind) => !knownNoise.has(kind))) invalid.add(trial.task);
  }
  return (task) => !invalid.has(task);
}

export interface ReplayChoice {
  isReplayed(task: string): boolean;
  /** The share of a replayed trial that has gone live so far, on average. */
  liveShare: number;
  /** How many recordings of the task head could still replay. */
  recordingsOf(task: string): number;
  /** Starts one more pair: head replays a recording that it has not used, or base makes a new one. */
  nextPair(task: string): Pick<TrialRequest, "side" | "task" | "replay" | "purpose">;
}

export function chooseReplays(evidence: Evidence, state: GateState): ReplayChoice {
  // A replay's duration was measured at another time, so a limit on latency needs live trials.
  const allowed = evidence.replay === true && !evidence.rules.maxLatencyIncrease;
  const trials = allowed ? evidence.trials : [];
  const used = new Set<number>();
  const differsAtOnce = new Set<string>();
  let [replays, live] = [0, 0];
  for (const trial of trials) {
    const replay = (trial.request ?? trial.firstRequest)?.replay;
    if (trial.side !== "head" || !replay) continue;
    used.add(replay.of);
    if (!trial.request || !isGraded(trial)) continue;
    const { replayed, paid, measures } = trial.result;
    if (!replayed?.calls) differsAtOnce.add(trial.task);
    replays++;
    live += replayed?.calls && measures.tokens ? paid.tokens / measures.tokens : Number(!replayed?.calls);
  }
  const liveShare = replays && live / replays;
  const isValid = replayValidity(evidence, state);
  let unused: Map<string, number[]> | undefined;
  function unusedOf(task: string): number[] {
    unused ??= unusedRecordings(trials, used);
    return unused.get(task) ?? [];
  }
  return {
    isReplayed: (task) => allowed && liveShare <= MOST_LIVE_SHARE && !differsAtOnce.has(task) && isValid(task),
    liveShare,
    recordingsOf: (task) => unusedOf(task).length,
    nextPair(task) {
      const of = unusedOf(task).pop();
      return of === undefined ? { side: "base", task, purpose: "recording" } : { side: "head", task, replay: { of } };
    },
  };
}

/** By task, the newest last. */
function unusedRecordings(trials: readonly Trial[], used: ReadonlySet<number>): Map<string, number[]> {
  const unused = new Map<string, number[]>();
  for (const trial of trials) {
    const { id, side, task, recorded } = trial;
    if (side !== "base" || !recorded || used.has(id)) continue;
    if (!isGraded(trial) || isRecheck(trial) || isBaseReplay(trial)) continue;
    if (!unused.has(task)) unused.set(task, []);
    unused.get(task)?.push(id);
  }
  return unused;
}

/** Whether every head trial followed its recording to the end. */
export function neverDiffered(trials: readonly Trial[]): boolean {
  const heads = trials.filter((trial) => trial.side === "head" && trial.request).filter(isGraded);
  return heads.length > 0 && heads.every(({ result }) => result.replayed?.calls && !result.replayed.difference);
}
