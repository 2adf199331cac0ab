/**
 * The change in the suite's pass rate: the mean over tasks of head's rate less base's. Everything here is a share.
 * Where trials are counted by score, the same holds for the mean score.
 */
import type { Interval } from "../domain/scorecard.ts";
import type { PassRate } from "../domain/verdict.ts";
import { clamp, sumOf } from "./numbers.ts";
import { creditOf, independentHeads, isCompared, passesOf, type Sample, signOf, squaresOf } from "./samples.ts";

export interface Contrast {
  base: number;
  head: number;
  change: number;
  /** The tasks that have evidence on both sides. The other figures are about these. */
  tasks: number;
  /** The variance of `change` if nothing changed. */
  variance: number;
  /** Its variance if head is lower by the tolerance, which is above zero even where every trial agrees. */
  varianceIfDropped: number;
  /** How far one trial typically moves `change`. */
  trialWeight: number;
}

export function taskRates(sample: Sample): { base: number; head: number } {
  const heads = independentHeads(sample);
  let base = heads && (heads * passesOf(sample.base)) / sample.base.length;
  let head = heads && passesOf(sample.head);
  for (const pair of sample.pairs) {
    base += creditOf(pair.base);
    head += creditOf(pair.head);
  }
  const count = heads + sample.pairs.length;
  return { base: base / count, head: head / count };
}

export function contrastOf(samples: readonly Sample[], tolerance: number): Contrast | undefined {
  const sums = { tasks: 0, base: 0, head: 0, variance: 0, trialWeight: 0 };
  // A drop can come about in two ways: head's passes turn into failures, or base's failures into passes.
  const headLoses = { spread: 0, square: 0 };
  const baseGains = { spread: 0, square: 0 };
  for (const sample of samples) {
    if (!isCompared(sample)) continue;
    const { base, head } = taskRates(sample);
    const [heads, pairs] = [independentHeads(sample), sample.pairs.length];
    const count = heads + pairs;
    sums.tasks++;
    sums.base += base;
    sums.head += head;
    sums.trialWeight += 1 / count;
    if (heads > 0) {
      const [before, after] = [passesOf(sample.base) / sample.base.length, passesOf(sample.head) / heads];
      // Half the mean squared difference between a base and a head trial. For passes and failures that is p(1 - p).
      const disagreement =
        (squaresOf(sample.base) / sample.base.length + squaresOf(sample.head) / heads) / 2 - before * after;
      // The part of a difference that is beyond chance is no noise. A coin toss gets this far about once in twenty.
      const certain = Math.max(0, (before - after) ** 2 / 2 - 1 / Math.min(heads, sample.base.length));
      const spread = disagreement - certain;
      const [headWeight, baseWeight] = [heads / count ** 2, (heads / count) ** 2 / sample.base.length];
      sums.variance += spread * (headWeight + baseWeight);
      addShift(headLoses, before * after, spread, headWeight);
      addShift(baseGains, (1 - before) * (1 - after), spread, baseWeight);
    }
    if (pairs > 0) {
      sums.variance += sumOf(sample.pairs, (pair) => signOf(pair) ** 2) / count ** 2;
      addShift(headLoses, (base + head) / 2, 0, pairs / count ** 2);
      addShift(baseGains, 1 - (base + head) / 2, 0, pairs / count ** 2);
    }
  }
  const { tasks } = sums;
  if (tasks === 0) return undefined;
  const level = (sums.base + sums.head) / 2 / tasks;
  const byHead = addedVariance(headLoses, tolerance / level);
  const byBase = addedVariance(baseGains, tolerance / (1 - level));
  return {
    base: sums.base / tasks,
    head: sums.head / tasks,
    change: (sums.head - sums.base) / tasks,
    tasks,
    variance: sums.variance / tasks ** 2,
    varianceIfDropped: (sums.variance + Math.max(byHead, byBase, 0)) / tasks ** 2,
    trialWeight: sums.trialWeight / tasks ** 2,
  };
}

/** Weighted sums of p(1 - p) and of p², where p is a task's share of the outcomes that a drop would turn. */
type Shift = Record<"spread" | "square", number>;

function addShift(shift: Shift, square: number, spread: number, weight: number): void {
  shift.spread += weight * spread;
  shift.square += weight * square;
}

/** Turning a share t makes p(1 - p) into (1 - t)(p(1 - p) + tp²). That peaks near a half, so no more is assumed. */
function addedVariance({ spread, square }: Shift, share: number): number {
  const turned = Math.min(0.5, share);
  return (1 - turned) * (spread + turned * square) - spread;
}

/** The variance of up to two disagreeing trials is added, so that trials which all agree do not claim certainty. */
export function standardError({ variance, trialWeight, change }: Contrast): number {
  return Math.sqrt(variance + 2 * trialWeight ** 2 * (1 - Math.abs(change)) ** 2);
}

/** The interval reaches `z` standard errors each way. */
export function intervalOf(contrast: Contrast, z: number): Interval {
  const radius = z * standardError(contrast);
  return { low: clamp(contrast.change - radius, -1, 1), high: clamp(contrast.change + radius, -1, 1) };
}

/** The contrast in points. */
export function passRateOf(contrast: Contrast, tolerance: number, z: number): PassRate {
  const { base, head, change } = contrast;
  const { low, high } = intervalOf(contrast, z);
  return { base, head, change: 100 * change, interval: { low: 100 * low, high: 100 * high }, tolerance };
}
