/**
 * Sorts finished trials by task and by what they may be used for.
 *
 * - An error is no evidence.
 * - A recheck was run because its task failed, so it stays out of every rate.
 * - A head trial that replays a recording counts only in a pair with that recording, and is retired with it.
 * - A base trial that replays a recording is not independent of it, so it counts only as base's half of such a pair.
 */
import type { Evidence, GateState, Trial } from "../domain/evidence.ts";
import type { Measures, Side, TrialResult } from "../domain/trial.ts";
import { memoized } from "./memo.ts";
import { sumOf } from "./numbers.ts";

export interface Observation
  extends Pick<TrialResult, "outcome" | "score" | "measures" | "ending" | "exitCode" | "unanswered"> {
  /** What it counts as, from 0 to 1, where that is its score and not its outcome. */
  credit?: number;
  /** It is the retry of a trial that ended in an error. */
  erred?: boolean;
}

export type Pair = Record<Side, Observation>;

/** All that is known about one task. */
export interface TaskRecord {
  name: string;
  category?: string;
  /** Base's trials from before this comparison. */
  stored: Observation[];
  /** Base's trials from this comparison. */
  fresh: Observation[];
  head: Observation[];
  /** Replay pairs. In those that are not `fresh`, base's outcome is a stored one. */
  pairs: (Pair & { fresh: boolean })[];
  /** The trials of `fresh` and `head` that ran side by side: live, and in one round. */
  interleaved: Pair[];
  rechecks: Record<Side, Observation[]>;
}

/** The part of a task's record that a test reads: trials that are independent of each other, and replay pairs. */
export type Sample = Record<Side, readonly Observation[]> & { pairs: readonly Pair[] };

export type SampleView = (record: TaskRecord) => Sample;

/** Every task's record, and for each the sample that a verdict rests on. */
export interface Sampled {
  records: readonly TaskRecord[];
  samples: readonly Sample[];
}

type GradedTrial = Trial & { result: TrialResult };

export function emptyRecord(name: string, category?: string, stored: Observation[] = []): TaskRecord {
  const rechecks = { base: [], head: [] };
  return { name, category, stored, fresh: [], head: [], pairs: [], interleaved: [], rechecks };
}

export function isGraded(trial: Trial): trial is GradedTrial {
  return trial.result !== undefined && trial.result.outcome !== "error";
}

/** Whether base replayed one of its own recordings. It asks the request, since a stored trial may have run as head. */
export function isBaseReplay(trial: Trial): boolean {
  const request = trial.request ?? trial.firstRequest;
  return request?.side === "base" && request.replay !== undefined;
}

export function isRecheck(trial: Trial): boolean {
  return (trial.request ?? trial.firstRequest)?.purpose === "recheck";
}

/** The recording that a head trial followed for at least one call. */
export function recordingOf(trial: Trial): number | undefined {
  return trial.side === "head" && trial.result?.replayed?.calls ? trial.request?.replay?.of : undefined;
}

function observationOf({ request, firstRequest, result }: GradedTrial): Observation {
  return (request ?? firstRequest)?.erred ? { ...result, erred: true } : result;
}

/** A task gets pairs only if `isReplayValid` accepts it. */
export function recordsOf(
  { tasks, trials }: Pick<Evidence, "tasks" | "trials">,
  isReplayValid: (task: string) => boolean,
): TaskRecord[] {
  const records = new Map(tasks.map(({ name, category, history }) => [name, emptyRecord(name, category, history)]));
  const partners = partnersOf(trials);
  const unmatched = new Map<string, GradedTrial[]>();
  for (const trial of trials) {
    const record = records.get(trial.task);
    if (!record || !isGraded(trial) || isBaseReplay(trial)) continue;
    const { side, request } = trial;
    const result = observationOf(trial);
    const recording = recordingOf(trial);
    if (recording !== undefined) {
      const partner = partners.get(recording);
      if (partner && isReplayValid(trial.task))
        record.pairs.push({ base: observationOf(partner), head: result, fresh: partner.request !== undefined });
    } else if (isRecheck(trial)) {
      if (request || side === "head") record.rechecks[side].push(result);
    } else {
      (side === "head" ? record.head : request ? record.fresh : record.stored).push(result);
      if (request) interleave(record, trial, unmatched);
    }
  }
  return [...records.values()];
}

/** For each recording that head replayed, base's half of the pair: base's own replay of it, or else the original. */
function partnersOf(trials: readonly Trial[]): Map<number, GradedTrial> {
  const replayed = new Set(trials.map(recordingOf).filter((recording) => recording !== undefined));
  const partners = new Map<number, GradedTrial>();
  if (replayed.size === 0) return partners;
  for (const trial of trials) {
    const recording = trial.request?.replay?.of ?? trial.id;
    if (trial.side === "base" && replayed.has(recording) && isGraded(trial)) partners.set(recording, trial);
  }
  return partners;
}

/** Matches a trial with the earliest unmatched one of the other side in its round, or leaves it to wait for one. */
function interleave(record: TaskRecord, trial: GradedTrial, unmatched: Map<string, GradedTrial[]>): void {
  const waiting = unmatched.get(trial.task);
  const first = waiting?.[0];
  if (!first || first.request?.round !== trial.request?.round) unmatched.set(trial.task, [trial]);
  else if (first.side === trial.side) waiting.push(trial);
  else {
    const [base, head] = trial.side === "head" ? [first, trial] : [trial, first];
    record.interleaved.push({ base: observationOf(base), head: observationOf(head) });
    waiting.shift();
  }
}

export function withStored({ stored, fresh, head, pairs }: TaskRecord): Sample {
  return { base: fresh.length > 0 ? stored.concat(fresh) : stored, head, pairs };
}

export function freshOnly({ fresh, head, pairs }: TaskRecord): Sample {
  return { base: fresh, head, pairs: pairs.length > 0 ? pairs.filter((pair) => pair.fresh) : pairs };
}

export function interleavedOnly({ interleaved }: TaskRecord): Sample {
  return { base: interleaved.map((pair) => pair.base), head: interleaved.map((pair) => pair.head), pairs: [] };
}

export function viewOf({ storedAside }: GateState): SampleView {
  return storedAside ? freshOnly : withStored;
}

export function mapPair<Kind extends Pair>(pair: Kind, map: (trial: Observation) => Observation): Kind {
  return { ...pair, base: map(pair.base), head: map(pair.head) };
}

/** One side's trials, in pairs or not. */
export function trialsOf(sample: Sample, side: Side): readonly Observation[] {
  return sample.pairs.length > 0 ? sample[side].concat(sample.pairs.map((pair) => pair[side])) : sample[side];
}

/** Independent head trials count only where base has some to compare them with. */
export function independentHeads({ base, head }: Sample): number {
  return base.length > 0 ? head.length : 0;
}

export function isCompared(sample: Sample): boolean {
  return independentHeads(sample) + sample.pairs.length > 0;
}

export function creditOf({ credit, outcome }: Observation): number {
  return credit ?? (outcome === "passed" ? 1 : 0);
}

type SumOfTrials = (observations: readonly Observation[]) => number;

/** The sum of the trials' credits. Unless they are counted by score, that is the number which passed. */
export const passesOf: SumOfTrials = memoized((observations) => {
  let passes = 0;
  for (const observation of observations) passes += creditOf(observation);
  return passes;
});

/** The sum of the squares of their credits. */
export const squaresOf: SumOfTrials = (observations) =>
  observations[0]?.credit === undefined ? passesOf(observations) : sumOf(observations, (each) => creditOf(each) ** 2);

/** The values of the trials that measured this. */
export function valuesOf(observations: readonly Observation[], measure: keyof Measures): number[] {
  return observations.map(({ measures }) => measures[measure]).filter((value) => value !== undefined);
}

/** Head's credit less base's: 1 where only head passed, -1 where only base did, and 0 where they agree. */
export function signOf({ base, head }: Pair): number {
  return creditOf(head) - creditOf(base);
}

/** The record with each of its trials changed, but for its rechecks. */
export function mapRecord(record: TaskRecord, map: (trial: Observation) => Observation): TaskRecord {
  return {
    ...record,
    stored: record.stored.map(map),
    fresh: record.fresh.map(map),
    head: record.head.map(map),
    pairs: record.pairs.map((pair) => mapPair(pair, map)),
    interleaved: record.interleaved.map((pair) => mapPair(pair, map)),
  };
}
