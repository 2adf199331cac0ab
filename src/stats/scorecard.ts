/**
 * Compares one figure on two sides. Values come in groups, such as a task's trials or a user's turns, and a design
 * says how much each value weighs and how noisy a weighted mean is. A quantile is tested through the share of
 * values above it, which is such a mean (Woodruff's method).
 */
import type { ScorecardRow, Unit } from "../domain/scorecard.ts";
import type { Side } from "../domain/trial.ts";
import { tailAbove, Z_95 } from "./distributions.ts";
import { clamp, sumOf } from "./numbers.ts";

/** The conventional p-values under which a change is marked as significant, and as strongly so. */
const SIGNIFICANT = 0.05;
const STRONG = 0.001;

export interface Figure {
  metric: string;
  unit: Unit;
  better: "higher" | "lower";
  /** Absent for the mean. */
  quantile?: number;
}

export type Groups = readonly (readonly number[])[];

export interface Design {
  /** The weight of each value in a group of this size. */
  weight(size: number): number;
  /** The variance of head's weighted mean less base's, after `score` is applied to every value. */
  variance(groups: Record<Side, Groups>, score: (value: number) => number): number;
}

/** Both sides ran the same tasks, which weigh equally. Only the noise within a task counts. */
export const SAME_TASKS: Design = {
  weight: (size) => 1 / size,
  variance({ base, head }, score) {
    let sum = 0;
    for (const [task, before] of base.entries()) {
      const after = head[task] ?? [];
      const count = before.length + after.length;
      const mean = (sumOf(before, score) + sumOf(after, score)) / count;
      let squares = 0;
      for (const value of before) squares += (score(value) - mean) ** 2;
      for (const value of after) squares += (score(value) - mean) ** 2;
      sum += (squares / (count - 1)) * (1 / before.length + 1 / after.length);
    }
    return sum / base.length ** 2;
  },
};

/** The figure on each side, and the standard error of its change. */
interface FigureEstimate extends Record<Side | "error", number> {
  /** The trials give no sign of a change, whatever the two figures are. */
  isTied?: boolean;
}

/** `z` is the half-width of a 95% interval in standard errors. It is over 1.96 after several looks or comparisons. */
export function compareFigure(figure: Figure, groups: Record<Side, Groups>, design: Design, z = Z_95): ScorecardRow {
  const { quantile } = figure;
  const estimate = quantile === undefined ? meanEstimate(groups, design) : quantileEstimate(quantile, groups, design);
  return rowOf(figure, estimate, z);
}

export function rowOf(figure: Figure, { base, head, error, isTied }: FigureEstimate, z: number): ScorecardRow {
  const change = head - base;
  const score = error > 0 && !isTied ? change / error : 0;
  const pValue = 2 * tailAbove((Math.abs(score) * Z_95) / z);
  return {
    metric: figure.metric,
    unit: figure.unit,
    base,
    head,
    change,
    ...(base !== 0 && { relative: change / base }),
    interval: { low: change - z * error, high: change + z * error },
    pValue,
    ...markOf(pValue, change > 0 === (figure.better === "higher")),
  };
}

export function markOf(pValue: number, favourable: boolean): Pick<ScorecardRow, "mark"> {
  return pValue < SIGNIFICANT ? { mark: { favourable, strong: pValue < STRONG } } : {};
}

function weightedMean(groups: Groups, design: Design, score: (value: number) => number): number {
  const total = sumOf(groups, (group) => design.weight(group.length) * sumOf(group, score));
  return total / sumOf(groups, (group) => design.weight(group.length) * group.length);
}

function meanEstimate(groups: Record<Side, Groups>, design: Design): FigureEstimate {
  const [base, head] = [weightedMean(groups.base, design, Number), weightedMean(groups.head, design, Number)];
  const error = Math.sqrt(design.variance(groups, Number));
  // Sums of equal values can differ by rounding, which must not read as a certain change.
  return { base, head: Math.abs(head - base) <= 1e-12 * Math.abs(base) ? base : head, error };
}

function quantileEstimate(share: number, groups: Record<Side, Groups>, design: Design): FigureEstimate {
  const [before, after] = [quantilesOf(groups.base, design), quantilesOf(groups.head, design)];
  const [base, head] = [before(share), after(share)];
  const above = (value: number): number => Number(value > (base + head) / 2);
  const shareError = Math.sqrt(design.variance(groups, above));
  const moved = weightedMean(groups.head, design, above) - weightedMean(groups.base, design, above);
  if (base === head || shareError === 0) return { base, head, error: 0 };
  const [low, high] = [clamp(share - shareError, 0, 1), clamp(share + shareError, 0, 1)];
  const slope = (before(high) - before(low) + after(high) - after(low)) / (2 * (high - low));
  // The gap between the two quantiles gives a second slope. The steeper is taken, so interval and p-value agree.
  const error = shareError * Math.max(slope, moved === 0 ? 0 : Math.abs((head - base) / moved));
  return { base, head, error, isTied: moved === 0 };
}

/** Gives the least value that at least a share of the weight does not exceed. Values of one weight are sorted together. */
function quantilesOf(groups: Groups, design: Design): (share: number) => number {
  const byWeight = new Map<number, number[]>();
  for (const group of groups) {
    const weight = design.weight(group.length);
    const values = byWeight.get(weight) ?? [];
    byWeight.set(weight, values);
    for (const value of group) values.push(value);
  }
  const runs = [...byWeight].map(([weight, values]) => ({ weight, sorted: new Float64Array(values).sort() }));
  const weightUpTo = (limit: number): number =>
    sumOf(runs, ({ weight, sorted }) => weight * firstWhere(sorted, (value) => value > limit));
  const total = weightUpTo(Number.POSITIVE_INFINITY);
  return (share) => {
    let least = Number.POSITIVE_INFINITY;
    for (const { sorted } of runs) {
      // The factor allows for rounding in the sums of weights.
      const reaches = (value: number): boolean => value >= least || weightUpTo(value) >= share * total * (1 - 1e-9);
      least = Math.min(least, sorted[firstWhere(sorted, reaches)] ?? least);
    }
    return least;
  };
}

/** The index from which `holds` stays true, or the length if it never is. */
function firstWhere(sorted: Float64Array, holds: (value: number) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(sorted[middle] as number)) high = middle;
    else low = middle + 1;
  }
  return low;
}
