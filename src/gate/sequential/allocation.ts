/**
 * Where the next trials go: to the tasks and sides where they remove the most variance for their cost.
 *
 * A side's own results never steer how often it runs a task. Repeating whatever failed would dilute failures, and so
 * hide a drop. Head's trials are placed by what base did, and base's by what head did and what stored trials cost.
 */
import { type Measures, SIDES, type Side } from "../../domain/trial.ts";
import { bisect, sumOf } from "../../stats/numbers.ts";
import { uniform } from "../../stats/random.ts";
import { passesOf, type Sample, signOf, squaresOf, type TaskRecord } from "../../stats/samples.ts";
import { allTrials, baseTrials, effortsOf, headAndStored, headOnly, relativeMeans, TIME_COST } from "./effort.ts";
import type { Look } from "./facts.ts";
import { expectedRate, expectedSpread, flakinessOf } from "./prior.ts";

/** A small random factor breaks ties, so that equal tasks do not all get another trial in the same round. */
const JITTER = 0.1;
/** The share of a drop's variance that head's trials are placed for. It gives reliable tasks more. Set by simulation. */
const DROP_WEIGHT = 0.5;
/** The natural logarithms of the scale that are searched. They give a typical stratum from 1 to over 100,000 trials. */
const LOG_SCALES = [-15, 25] as const;

/** More trials for one task: live ones of either side, and replay pairs. */
export type TaskAllocation = Partial<Record<Side | "pairs", number>> & { task: string; purpose?: "recheck" };

/** One kind of trial on one task, with the variance of one such trial and its cost as a multiple of the average. */
interface Stratum extends Record<"have" | "variance" | "cost", number> {
  task: string;
  kind: Side | "pairs";
  /** The part of its variance that does not depend on how flaky the task is. */
  ofDrop?: number;
}

/** The strata for the pass rate. */
export function rateStrata(look: Look): Stratum[] {
  const { records, samples, replay, costMeasure, state, risks } = look;
  const guides = { head: baseTrials, base: state.storedAside ? headAndStored : headOnly };
  const costs = {
    head: effortsOf(records, costMeasure, baseTrials),
    base: effortsOf(records, costMeasure, headAndStored),
  };
  // Whether a pair differs is tied to how it ends, so all replayed tasks are treated alike.
  const disagreeing = sumOf(samples, ({ pairs }) => sumOf(pairs, (pair) => signOf(pair) ** 2));
  const pairVariance = risks.tolerance / 2 + disagreeing / (1 + sumOf(samples, ({ pairs }) => pairs.length));
  // Each of a pair's two trials pays for the part that goes live.
  const pairCost = 2 * replay.liveShare + TIME_COST;
  const gainOn = gainsOnUnpassed(records);
  return strataOf(look, samples, (record, index, kind) => {
    if (kind === "pairs") return { variance: pairVariance, ofDrop: pairVariance, cost: pairCost };
    const guide = guides[kind](record);
    const trials = sumOf(guide, (list) => list.length);
    const passes = sumOf(guide, passesOf);
    const ofDrop = kind === "head" ? DROP_WEIGHT * risks.tolerance * expectedRate(passes, trials) ** 2 : 0;
    const spread = expectedSpread(passes, sumOf(guide, squaresOf), trials) + (kind === "head" ? gainOn(record) : 0);
    return { variance: spread + ofDrop, ofDrop, cost: costs[kind][index] ?? 1 };
  });
}

/**
 * A task that base never passes seems to have no variance, which is wrong for a head that gains on such tasks. This
 * gives the variance to add to one of them, from how head has done on the others.
 */
function gainsOnUnpassed(records: readonly TaskRecord[]): (record: TaskRecord) => number {
  const isUnpassed = ({ stored }: TaskRecord): boolean => stored.length > 0 && passesOf(stored) <= stored.length / 10;
  const unpassed = new Set(records.filter(isUnpassed));
  const passes = sumOf([...unpassed], ({ head }) => passesOf(head));
  const trials = sumOf([...unpassed], ({ head }) => head.length);
  return (record) => {
    const rate = unpassed.has(record) ? (passes - passesOf(record.head)) / (trials - record.head.length + 1) : 0;
    return rate * (1 - rate);
  };
}

/** The strata for a total, where a task's noise grows with its size. */
export function totalStrata(look: Look, samples: readonly Sample[], measure: keyof Measures): Stratum[] {
  const costs = effortsOf(look.records, look.costMeasure, allTrials);
  const sizes = relativeMeans(look.records, measure, allTrials);
  return strataOf(look, samples, (_, index) => ({
    variance: Math.max(TIME_COST, sizes[index] ?? 1) ** 2,
    cost: costs[index] ?? 1,
  }));
}

function strataOf(
  { records, replay }: Look,
  samples: readonly Sample[],
  estimate: (record: TaskRecord, index: number, kind: Stratum["kind"]) => Pick<Stratum, "variance" | "ofDrop" | "cost">,
): Stratum[] {
  const strata: Stratum[] = [];
  for (const [index, record] of records.entries()) {
    const { base, head, pairs } = samples[index] as Sample;
    const compared = pairs.length + (base.length > 0 ? head.length : 0);
    const have = { base: base.length, head: head.length + pairs.length, pairs: compared };
    for (const kind of replay.isReplayed(record.name) ? (["pairs"] as const) : SIDES) {
      const { variance, ofDrop, cost } = estimate(record, index, kind);
      strata.push({ task: record.name, kind, have: have[kind], variance, ofDrop, cost });
    }
  }
  return strata;
}

/** The sum of the strata's variances, once each has at least one trial. */
function varianceOf(strata: readonly Stratum[]): number {
  return sumOf(strata, ({ variance, have }) => variance / Math.max(1, have));
}

/** The information that the strata are expected to give, once each has at least one trial. */
export function expectedInformation({ risks, records }: Look, strata: readonly Stratum[]): number {
  const ofDrop = sumOf(strata, ({ ofDrop = 0, have }) => ofDrop / Math.max(1, have));
  const variance = ofDrop + flakinessOf(records) * (varianceOf(strata) - ofDrop);
  return (risks.tolerance * records.length) ** 2 / variance;
}

/**
 * For each stratum, the cheapest further trials that cut the variance to `share` of what it is. This is Neyman's
 * allocation in whole numbers: trials grow with the root of variance over cost, on a scale that is found by search.
 */
export function trialsToAdd(strata: readonly Stratum[], share: number, seed: number): number[] {
  const target = share * varianceOf(strata);
  const worth = strata.map(({ variance, cost }, index) => (variance / cost) * (1 + JITTER * uniform(seed, index)));
  const countAt = (scale: number, index: number, have: number): number =>
    Math.max(have, Math.floor(0.5 + Math.sqrt(0.25 + scale * (worth[index] ?? 0))));
  const logScale = bisect(...LOG_SCALES, (log) => {
    const scale = Math.exp(log);
    let [variance, index] = [0, 0];
    for (const stratum of strata) variance += stratum.variance / countAt(scale, index++, stratum.have);
    return variance <= target;
  });
  return strata.map(({ have }, index) => countAt(Math.exp(logScale), index, have) - have);
}

/** The same trials as `trialsToAdd`, by task. */
export function allocate(strata: readonly Stratum[], share: number, seed: number): TaskAllocation[] {
  const counts = trialsToAdd(strata, share, seed);
  const byTask = new Map<string, TaskAllocation>();
  for (const [index, { task, kind }] of strata.entries())
    if (counts[index]) byTask.set(task, { ...byTask.get(task), task, [kind]: counts[index] });
  return [...byTask.values()];
}
