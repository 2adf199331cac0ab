/** How much a suite's total, such as its cost, rose from base to head. A total is the sum of the tasks' means. */
import type { Measures, Side } from "../domain/trial.ts";
import { memoized } from "./memo.ts";
import { sumOf } from "./numbers.ts";
import type { Observation, Sample } from "./samples.ts";

/** A prior with the weight of one trial: a trial's figure varies by half its mean. This is that half, squared. */
const PRIOR_VARIATION = 0.25;

/** Rises are natural logarithms of head's figure over base's. */
export interface Rise {
  total: number;
  variance: number;
  /** The rise with tasks weighed equally. It is far less noisy where a few tasks make up most of the total. */
  typical: number;
}

export type Moments = Record<"count" | "sum" | "squares", number>;

const readers: Partial<Record<keyof Measures, (observations: readonly Observation[]) => Moments>> = {};

export function momentsOf(observations: readonly Observation[], measure: keyof Measures): Moments {
  readers[measure] ??= memoized((list) => sumMoments(list, measure));
  return readers[measure](observations);
}

function sumMoments(observations: readonly Observation[], measure: keyof Measures): Moments {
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

/** One task's mean on each side, over `count` comparisons. */
interface TaskMeans extends Record<Side | "count", number> {
  independent: Record<Side, Moments>;
  pairs: Record<Side, number>[];
}

function taskMeans(sample: Sample, measure: keyof Measures): TaskMeans | undefined {
  const base = momentsOf(sample.base, measure);
  const head = momentsOf(base.count > 0 ? sample.head : [], measure);
  const pairs: TaskMeans["pairs"] = [];
  for (const pair of sample.pairs) {
    const [before, after] = [pair.base.measures[measure], pair.head.measures[measure]];
    if (before !== undefined && after !== undefined) pairs.push({ base: before, head: after });
  }
  const count = head.count + pairs.length;
  const baseSum = (head.count && (head.count * base.sum) / base.count) + sumOf(pairs, (pair) => pair.base);
  const headSum = head.sum + sumOf(pairs, (pair) => pair.head);
  if (baseSum + headSum === 0) return undefined;
  return { base: baseSum / count, head: headSum / count, independent: { base, head }, pairs, count };
}

/** Absent where head's total is zero, or either side's was not measured. A rise from zero is infinite and certain. */
export function riseOf(samples: readonly Sample[], measure: keyof Measures): Rise | undefined {
  const tasks = samples.map((sample) => taskMeans(sample, measure)).filter((task) => task !== undefined);
  const [base, head] = [sumOf(tasks, (task) => task.base), sumOf(tasks, (task) => task.head)];
  if (head === 0) return undefined;
  if (base === 0) return { total: Infinity, variance: 0, typical: Infinity };
  const typical =
    sumOf(tasks, (task) => task.head / pooledMean(task, 1)) / sumOf(tasks, (task) => task.base / pooledMean(task, 1));
  const variation = variationOf(tasks, typical);
  const ratio = head / base;
  const variance = sumOf(tasks, (task) => {
    const { base: before, head: after } = task.independent;
    const independent =
      after.count && variation * pooledMean(task, ratio) ** 2 * (after.count + after.count ** 2 / before.count);
    return (independent + sumOf(task.pairs, (pair) => (pair.head / ratio - pair.base) ** 2)) / task.count ** 2;
  });
  return { total: Math.log(ratio), variance: variance / base ** 2, typical: Math.log(typical) };
}

/** A task's mean over both sides, with head's figures divided by `ratio`. */
function pooledMean({ base, head, independent, pairs, count }: TaskMeans, ratio: number): number {
  const bases = independent.base.count + pairs.length;
  return (bases * base + (count * head) / ratio) / (bases + count);
}

/** The squared coefficient of variation within a task, pooled over tasks. */
function variationOf(tasks: readonly TaskMeans[], ratio: number): number {
  let [observed, freedom, shortfall] = [PRIOR_VARIATION, 1, 0];
  for (const { independent } of tasks) {
    const { base, head } = independent;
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
