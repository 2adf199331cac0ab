/** The rules on what the suite costs in all. Rises are natural logarithms of head's total over base's. */
import type { GateRules } from "../../domain/policy/gate-rules.ts";
import { type Measures, SIDES, type Side } from "../../domain/trial.ts";
import type { GateReason, LimitedFigure } from "../../domain/verdict.ts";
import { sumOf } from "../../stats/numbers.ts";
import { interleavedOnly, isCompared, type Observation, type Sample, type TaskRecord } from "../../stats/samples.ts";

/** Until trials say otherwise, one trial's figure is taken to vary by half its mean. It has the weight of one trial. */
const PRIOR_VARIATION = 0.25;
/** A stray trial with no price must not turn the limit to tokens, which cannot see a dearer model. */
const MOST_UNPRICED = 0.1;

export interface Limit {
  figure: LimitedFigure;
  measure: keyof Measures;
  /** The share by which the total may rise. */
  increase: number;
}

export interface Rise {
  total: number;
  variance: number;
  /** The rise with tasks weighed equally. It is far less noisy where a few tasks make up most of the total. */
  typical: number;
}

/** Dollars where nearly all of each side's trials that used tokens have a price, and tokens otherwise. */
export function costMeasure(records: readonly TaskRecord[]): "costUsd" | "tokens" {
  return measureBy(pricingOf(records));
}

function measureBy({ base, head }: Record<Side, Pricing>): "costUsd" | "tokens" {
  return base.usd + head.usd > 0 && isPriced(base) && isPriced(head) ? "costUsd" : "tokens";
}

function pricingOf(records: readonly TaskRecord[]): Record<Side, Pricing> {
  const [base, head] = [newPricing(), newPricing()];
  for (const record of records) {
    for (const trial of record.stored) addPricing(base, trial);
    for (const trial of record.fresh) addPricing(base, trial);
    for (const trial of record.head) addPricing(head, trial);
    for (const pair of record.pairs) addPricing(head, pair.head);
  }
  return { base, head };
}

const isPriced = ({ priced, unpriced }: Pricing): boolean => unpriced <= MOST_UNPRICED * (priced + unpriced);

type Pricing = Record<"priced" | "unpriced" | "usd", number>;

const newPricing = (): Pricing => ({ priced: 0, unpriced: 0, usd: 0 });

function addPricing(pricing: Pricing, { measures: { costUsd, tokens } }: Observation): void {
  if (costUsd !== undefined) {
    pricing.priced++;
    pricing.usd += costUsd;
  } else if (tokens) pricing.unpriced++;
}

export function limitsOf(rules: GateRules, measure: "costUsd" | "tokens"): Limit[] {
  const limits: Limit[] = [
    { figure: measure === "tokens" ? "tokens" : "cost", measure, increase: rules.maxCostIncrease },
  ];
  if (rules.maxLatencyIncrease)
    limits.push({ figure: "latency", measure: "durationS", increase: rules.maxLatencyIncrease });
  if (rules.maxToolCallIncrease)
    limits.push({ figure: "tool-calls", measure: "toolCalls", increase: rules.maxToolCallIncrease });
  return limits;
}

export function overLimit({ figure, increase }: Limit, rise: Rise): Extract<GateReason, { kind: "over-limit" }> {
  return {
    kind: "over-limit",
    figure,
    ...(rise.total < Infinity && { increase: Math.expm1(rise.total) }),
    limit: increase,
  };
}

/** Times compare only between trials that ran side by side. */
export function samplesFor(
  { figure }: Limit,
  records: readonly TaskRecord[],
  samples: readonly Sample[],
): readonly Sample[] {
  return figure === "latency" ? records.map(interleavedOnly) : samples;
}

/** What only one side has figures for. */
export function limitsUnmeasured(
  records: readonly TaskRecord[],
  samples: readonly Sample[],
  rules: GateRules,
): GateReason[] {
  const pricing = pricingOf(records);
  const [unpriced, alsoUnpriced] = SIDES.filter((side) => !isPriced(pricing[side]));
  const isOnePriced = unpriced && !alsoUnpriced && pricing.base.priced + pricing.head.priced > 0;
  const unmeasured = limitsOf(rules, measureBy(pricing)).flatMap((limit): GateReason[] => {
    const compared = samplesFor(limit, records, samples).filter(isCompared);
    const isMeasured = (trial: Observation): boolean => trial.measures[limit.measure] !== undefined;
    const [side, other] = SIDES.filter(
      (side) =>
        !compared.some(
          (sample) => sample[side].some(isMeasured) || sample.pairs.some((pair) => isMeasured(pair[side])),
        ),
    );
    return side && !other ? [{ kind: "limit-unmeasured", figure: limit.figure, side }] : [];
  });
  return isOnePriced && unmeasured.length === 0 ? [{ kind: "cost-unknown", side: unpriced }] : unmeasured;
}

export interface Moments {
  count: number;
  sum: number;
  squares: number;
}

export function momentsOf(observations: readonly Observation[], measure: keyof Measures): Moments {
  const moments = { count: 0, sum: 0, squares: 0 };
  for (const { measures } of observations) {
    const value = measures[measure];
    if (value === undefined) continue;
    moments.count++;
    moments.sum += value;
    moments.squares += value * value;
  }
  return moments;
}

interface TaskCost {
  base: number;
  head: number;
  /** Of the independent trials. */
  moments: { base: Moments; head: Moments };
  pairs: { base: number; head: number }[];
  count: number;
}

function taskCost(sample: Sample, measure: keyof Measures): TaskCost | undefined {
  const base = momentsOf(sample.base, measure);
  const head = momentsOf(base.count > 0 ? sample.head : [], measure);
  const pairs: TaskCost["pairs"] = [];
  for (const pair of sample.pairs) {
    const [before, after] = [pair.base.measures[measure], pair.head.measures[measure]];
    if (before !== undefined && after !== undefined) pairs.push({ base: before, head: after });
  }
  const count = head.count + pairs.length;
  const baseSum = (head.count && (head.count * base.sum) / base.count) + sumOf(pairs, (pair) => pair.base);
  const headSum = head.sum + sumOf(pairs, (pair) => pair.head);
  if (baseSum + headSum === 0) return undefined;
  return { base: baseSum / count, head: headSum / count, moments: { base, head }, pairs, count };
}

/** Absent where head's total is zero, or either side's was not measured. A rise from zero is infinite and certain. */
export function riseOf(samples: readonly Sample[], measure: keyof Measures): Rise | undefined {
  const tasks = samples.map((sample) => taskCost(sample, measure)).filter((task) => task !== undefined);
  const [base, head] = [sumOf(tasks, (task) => task.base), sumOf(tasks, (task) => task.head)];
  if (head === 0) return undefined;
  if (base === 0) return { total: Infinity, variance: 0, typical: Infinity };
  const typical =
    sumOf(tasks, (task) => task.head / levelOf(task, 1)) / sumOf(tasks, (task) => task.base / levelOf(task, 1));
  const variation = variationOf(tasks, typical);
  const ratio = head / base;
  const variance = sumOf(tasks, (task) => {
    const { base: before, head: after } = task.moments;
    const independent =
      after.count && variation * levelOf(task, ratio) ** 2 * (after.count + after.count ** 2 / before.count);
    return (independent + sumOf(task.pairs, (pair) => (pair.head / ratio - pair.base) ** 2)) / task.count ** 2;
  });
  return { total: Math.log(ratio), variance: variance / base ** 2, typical: Math.log(typical) };
}

/** A task's mean over both sides, with head's figures divided by `ratio`. */
function levelOf({ base, head, moments, pairs, count }: TaskCost, ratio: number): number {
  const bases = moments.base.count + pairs.length;
  return (bases * base + (count * head) / ratio) / (bases + count);
}

/** The squared coefficient of variation within a task, pooled over tasks. */
function variationOf(tasks: readonly TaskCost[], ratio: number): number {
  let [observed, freedom, shortfall] = [PRIOR_VARIATION, 1, 0];
  for (const { moments } of tasks) {
    const { base, head } = moments;
    const count = base.count + head.count;
    const mean = (base.sum + head.sum / ratio) / count;
    if (count < 2 || mean === 0) continue;
    const relative = Math.max(0, (base.squares + head.squares / ratio ** 2) / mean ** 2 - count);
    observed += relative;
    freedom += count - 1;
    // A few skewed values understate their own variation. This undoes that exactly for gamma distributions.
    shortfall += relative / count;
  }
  return observed / (freedom - shortfall);
}
