/** What a trial of each task takes in money and time, as a multiple of the average task's. */
import type { Measures } from "../../domain/trial.ts";
import { memoized } from "../../stats/memo.ts";
import { meanOf } from "../../stats/numbers.ts";
import type { Observation, TaskRecord } from "../../stats/samples.ts";
import { type Moments, momentsOf } from "../../stats/totals.ts";
import type { CostMeasure } from "../rules/limits.ts";

/** A trial of average length counts as this share of one of average cost. More would save time, and spend more tokens. */
export const TIME_COST = 0.1;
/** What a trial counts for however cheap and quick it is, since it still needs a sandbox. */
const LEAST_EFFORT = 0.02;

/** Picks the trials of a task that an estimate may be based on. */
export type Guide = (record: TaskRecord) => Observation[][];
export const storedOnly: Guide = ({ stored }) => [stored];
export const baseTrials: Guide = ({ stored, fresh }) => [stored, fresh];
export const headAndStored: Guide = ({ head, stored }) => [head, stored];
export const headOnly: Guide = ({ head }) => [head];
export const allTrials: Guide = ({ stored, fresh, head, pairs }) => [
  stored,
  fresh,
  head,
  pairs.map((pair) => pair.head),
];

/** Stored trials are most of all, and one decision needs their sums many times. */
const storedSums = memoized((_: readonly TaskRecord[]): Partial<Record<keyof Measures, Moments[]>> => ({}));

/** Each task's mean over the trials that `guide` picks. It is NaN where none of them has the measure. */
export function meansOf(records: readonly TaskRecord[], measure: keyof Measures, guide: Guide): number[] {
  const known = storedSums(records);
  known[measure] ??= records.map(({ stored }) => momentsOf(stored, measure));
  const ofStored = known[measure];
  return records.map((record, index) => {
    let [count, sum] = [0, 0];
    for (const trials of guide(record)) {
      if (trials.length === 0) continue;
      const moments = (trials === record.stored && ofStored[index]) || momentsOf(trials, measure);
      count += moments.count;
      sum += moments.sum;
    }
    return sum / count;
  });
}

/** The same as multiples of the average task's, with 1 where nothing is known. */
export function relativeMeans(records: readonly TaskRecord[], measure: keyof Measures, guide: Guide): number[] {
  const means = meansOf(records, measure, guide);
  const known = means.filter((mean) => mean >= 0);
  const average = meanOf(known, Number);
  return means.map((mean) => (mean >= 0 && average > 0 ? mean / average : 1));
}

export function effortsOf(
  records: readonly TaskRecord[],
  measure: CostMeasure,
  guide: Guide,
  timeCost = TIME_COST,
): number[] {
  const durations = relativeMeans(records, "durationS", guide);
  const costs = relativeMeans(records, measure, guide);
  return costs.map((cost, index) => LEAST_EFFORT + cost + timeCost * (durations[index] ?? 1));
}
