/** Which tasks to couple, and with which recordings. No outcome plays a part in either choice. */
import type { Evidence, GateState, Trial, TrialRequest } from "../../domain/evidence.ts";
import { isGraded, isTwin } from "../../stats/samples.ts";
import { trustOf } from "../trust.ts";

/** A pair that parts from a stored recording pays for the rest twice, so past a half it costs more than no pair. */
const MOST_LIVE_SHARE = 0.5;

export interface ReplayChoice {
  couples(task: string): boolean;
  /** The share of a replayed trial that has gone live so far, on average. */
  liveShare: number;
  /** Starts one more pair: head replays a recording that it has not used, or base makes a new one. */
  nextPair(task: string): Pick<TrialRequest, "side" | "task" | "replay" | "purpose">;
}

export function couplingOf({ replay: coupling, rules, trials }: Evidence, course: GateState): ReplayChoice {
  const used = new Set<number>();
  const differsAtOnce = new Set<string>();
  let [replays, live] = [0, 0];
  // A replay's duration was measured at another time, so a limit on latency needs live trials.
  const allowed = coupling === true && !rules.maxLatencyIncrease;
  for (const trial of allowed ? trials : []) {
    const replay = (trial.request ?? trial.origin)?.replay;
    if (trial.side !== "head" || !replay) continue;
    used.add(replay.of);
    if (!trial.request || !isGraded(trial)) continue;
    const { replayed, paid, measures } = trial.result;
    if (!replayed?.calls) differsAtOnce.add(trial.task);
    replays++;
    live += replayed?.calls && measures.tokens ? paid.tokens / measures.tokens : Number(!replayed?.calls);
  }
  const liveShare = replays && live / replays;
  const pays = allowed && liveShare <= MOST_LIVE_SHARE;
  const trusts = trustOf({ trials, replay: coupling }, course);
  const unused = pays ? unusedRecordings(trials, used) : new Map<string, number[]>();
  return {
    couples: (task) => pays && !differsAtOnce.has(task) && trusts(task),
    liveShare,
    nextPair(task) {
      const of = unused.get(task)?.pop();
      return of === undefined ? { side: "base", task, purpose: "recording" } : { side: "head", task, replay: { of } };
    },
  };
}

/** By task, the newest last. */
function unusedRecordings(trials: readonly Trial[], used: ReadonlySet<number>): Map<string, number[]> {
  const unused = new Map<string, number[]>();
  for (const trial of trials) {
    const { id, side, task, recorded } = trial;
    const recheck = (trial.request ?? trial.origin)?.purpose === "recheck";
    if (side !== "base" || !recorded || !isGraded(trial) || used.has(id) || recheck || isTwin(trial)) continue;
    const ids = unused.get(task);
    if (ids) ids.push(id);
    else unused.set(task, [id]);
  }
  return unused;
}

/** Whether every head trial followed its recording to the end. */
export function neverDiffered(trials: readonly Trial[]): boolean {
  const heads = trials.filter((trial) => trial.side === "head" && trial.request).filter(isGraded);
  return heads.length > 0 && heads.every(({ result }) => result.replayed?.calls && !result.replayed.difference);
}
