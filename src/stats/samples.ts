/**
 * Sorts finished trials by task and by what they may be used for.
 *
 * - An error is no evidence.
 * - A recheck was chosen for a failure, so it stays out of every rate.
 * - A head trial that replays a recording counts only beside it, and is retired with it.
 * - A base trial that replays another shares that one's start, so it counts only as the partner of a head trial.
 */
import type { Evidence, GateState, Trial } from "../domain/evidence.ts";
import type { Side, TrialResult } from "../domain/trial.ts";

export interface Observation extends Pick<TrialResult, "outcome" | "measures" | "ending" | "exitCode" | "unanswered"> {
  /** It is the retry of a trial that ended in an error. */
  erred?: boolean;
}

export type Pair = Record<Side, Observation>;

/** One task's evidence: trials that are independent of each other, and coupled pairs. */
export interface Sample {
  base: readonly Observation[];
  head: readonly Observation[];
  pairs: readonly Pair[];
}

export interface TaskRecord {
  name: string;
  stored: Observation[];
  fresh: Observation[];
  head: Observation[];
  /** Coupled pairs. In those that are not `fresh`, base's outcome is a stored one. */
  pairs: (Pair & { fresh: boolean })[];
  /** Live trials of the two sides that ran in one round. */
  interleaved: Pair[];
  rechecks: Record<Side, Observation[]>;
}

export function emptyRecord(name: string): TaskRecord {
  return { name, stored: [], fresh: [], head: [], pairs: [], interleaved: [], rechecks: { base: [], head: [] } };
}

export function isGraded(trial: Trial): trial is Trial & { result: TrialResult } {
  return trial.result !== undefined && trial.result.outcome !== "error";
}

export function isTwin(trial: Trial): boolean {
  const request = trial.request ?? trial.origin;
  return request?.side === "base" && request.replay !== undefined;
}

/** The recording that a head trial followed for at least one call. */
export function recordingOf(trial: Trial): number | undefined {
  return trial.side === "head" && trial.result?.replayed?.calls ? trial.request?.replay?.of : undefined;
}

function observationOf({ request, origin, result }: Trial & { result: TrialResult }): Observation {
  return (request ?? origin)?.erred ? { ...result, erred: true } : result;
}

/** A task that `trusts` refuses gets no pairs. */
export function recordsOf(
  tasks: Evidence["tasks"],
  trials: readonly Trial[],
  trusts: (task: string) => boolean,
): TaskRecord[] {
  const records = new Map(tasks.map(({ name }) => [name, emptyRecord(name)]));
  const partners = partnersOf(trials);
  const unmatched = new Map<string, (Trial & { result: TrialResult })[]>();
  for (const trial of trials) {
    const record = records.get(trial.task);
    if (!record || !isGraded(trial) || isTwin(trial)) continue;
    const { side, request } = trial;
    const result = observationOf(trial);
    const recording = recordingOf(trial);
    if (recording !== undefined) {
      const partner = partners.get(recording);
      if (partner && isGraded(partner) && trusts(trial.task))
        record.pairs.push({ base: observationOf(partner), head: result, fresh: partner.request !== undefined });
    } else if ((request ?? trial.origin)?.purpose === "recheck") {
      if (request || side === "head") record.rechecks[side].push(result);
    } else {
      (side === "head" ? record.head : request ? record.fresh : record.stored).push(result);
      if (request) interleave(record, trial, unmatched);
    }
  }
  return [...records.values()];
}

/** For each replayed recording, the base trial to set against head's: its twin if one ran, or else itself. */
function partnersOf(trials: readonly Trial[]): Map<number, Trial | undefined> {
  const partners = new Map<number, Trial | undefined>();
  for (const trial of trials) {
    const recording = recordingOf(trial);
    if (recording !== undefined) partners.set(recording, undefined);
  }
  if (partners.size === 0) return partners;
  for (const trial of trials) {
    const recording = trial.request?.replay?.of ?? trial.id;
    if (trial.side === "base" && isGraded(trial) && partners.has(recording)) partners.set(recording, trial);
  }
  return partners;
}

function interleave<Graded extends Trial & { result: TrialResult }>(
  record: TaskRecord,
  trial: Graded,
  unmatched: Map<string, Graded[]>,
): void {
  const waiting = unmatched.get(trial.task);
  const first = waiting?.[0];
  if (!waiting || !first || first.request?.round !== trial.request?.round) unmatched.set(trial.task, [trial]);
  else if (first.side === trial.side) waiting.push(trial);
  else {
    const [base, head] = trial.side === "head" ? [first, trial] : [trial, first];
    record.interleaved.push({ base: observationOf(base), head: observationOf(head) });
    waiting.shift();
  }
}

export function mapPair<Kind extends Pair>(pair: Kind, map: (trial: Observation) => Observation): Kind {
  return { ...pair, base: map(pair.base), head: map(pair.head) };
}

export function mapSample({ base, head, pairs }: Sample, map: (trial: Observation) => Observation): Sample {
  return { base: base.map(map), head: head.map(map), pairs: pairs.map((pair) => mapPair(pair, map)) };
}

export function withStored({ stored, fresh, head, pairs }: TaskRecord): Sample {
  return { base: fresh.length > 0 ? stored.concat(fresh) : stored, head, pairs };
}

export function freshOnly({ fresh, head, pairs }: TaskRecord): Sample {
  return { base: fresh, head, pairs: pairs.length > 0 ? pairs.filter((pair) => pair.fresh) : pairs };
}

/** Trials that ran side by side, live or coupled. */
export function sideBySide(record: TaskRecord): Sample {
  return { ...interleavedOnly(record), pairs: freshOnly(record).pairs };
}

export function viewOf({ storedAside }: GateState): (record: TaskRecord) => Sample {
  return storedAside ? freshOnly : withStored;
}

export function interleavedOnly({ interleaved }: TaskRecord): Sample {
  return { base: interleaved.map((pair) => pair.base), head: interleaved.map((pair) => pair.head), pairs: [] };
}

/** Independent head trials count only where base has some to set against them. */
export function independentHeads({ base, head }: Sample): number {
  return base.length > 0 ? head.length : 0;
}

export function isCompared(sample: Sample): boolean {
  return independentHeads(sample) + sample.pairs.length > 0;
}

export function passesOf(observations: readonly Observation[]): number {
  let passes = 0;
  for (const { outcome } of observations) if (outcome === "passed") passes++;
  return passes;
}

/** 1 where only head passed, -1 where only base did. */
export function signOf({ base, head }: Pair): number {
  return Number(head.outcome === "passed") - Number(base.outcome === "passed");
}
