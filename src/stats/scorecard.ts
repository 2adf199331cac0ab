/**
 * Compares one figure on two sides. Values come in groups, such as a task's trials or a user's turns, and a design
 * says how much each value weighs and how noisy a weighted mean is. A quantile is tested through the share of
 * values above it, which is such a mean (Woodruff's method).
 */
import type { ScorecardRow, Unit } from "../domain/scorecard.ts";
import type { Side } from "../domain/trial.ts";
import { criticalValue, tailAbove } from "./normal.ts";
import { clamp, sumOf } from "./numbers.ts";

export const USUAL_ERRORS = criticalValue(0.025);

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

export interface EstimatedChange {
  base: number;
  head: number;
  /** The standard error of the change. */
  error: number;
  /** The change in standard errors, where that is not their plain ratio. */
  z?: number;
}

/** `errors` is the half-width of a 95% interval in standard errors: more than usual after peeking or many comparisons. */
export function compareFigure(
  figure: Figure,
  groups: Record<Side, Groups>,
  design: Design,
  errors = USUAL_ERRORS,
): ScorecardRow {
  const { quantile } = figure;
  const estimate = quantile === undefined ? meanEstimate(groups, design) : quantileEstimate(quantile, groups, design);
  return rowOf(figure, estimate, errors);
}

export function rowOf(figure: Figure, { base, head, error, z }: EstimatedChange, errors: number): ScorecardRow {
  const change = head - base;
  const score = z ?? (error > 0 ? change / error : 0);
  const pValue = 2 * tailAbove((Math.abs(score) * USUAL_ERRORS) / errors);
  return {
    metric: figure.metric,
    unit: figure.unit,
    base,
    head,
    change,
    ...(base !== 0 && { relative: change / base }),
    interval: { low: change - errors * error, high: change + errors * error },
    pValue,
    ...markOf(pValue, change > 0 === (figure.better === "higher")),
  };
}

export function markOf(pValue: number, favourable: boolean): Pick<ScorecardRow, "mark"> {
  return pValue < 0.05 ? { mark: { favourable, strong: pValue < 0.001 } } : {};
}

const itself = (value: number): number => value;

function meanOf(groups: Groups, design: Design, score: (value: number) => number): number {
  const total = sumOf(groups, (group) => design.weight(group.length) * sumOf(group, score));
  return total / sumOf(groups, (group) => design.weight(group.length) * group.length);
}

function meanEstimate(groups: Record<Side, Groups>, design: Design): EstimatedChange {
  const [base, head] = [meanOf(groups.base, design, itself), meanOf(groups.head, design, itself)];
  const error = Math.sqrt(design.variance(groups, itself));
  // Sums of equal values can differ by rounding, which must not read as a certain change.
  return { base, head: Math.abs(head - base) <= 1e-12 * Math.abs(base) ? base : head, error };
}

function quantileEstimate(share: number, groups: Record<Side, Groups>, design: Design): EstimatedChange {
  const [before, after] = [quantilesOf(groups.base, design), quantilesOf(groups.head, design)];
  const [base, head] = [before(share), after(share)];
  const above = (value: number): number => Number(value > (base + head) / 2);
  const shareError = Math.sqrt(design.variance(groups, above));
  const moved = meanOf(groups.head, design, above) - meanOf(groups.base, design, above);
  if (base === head || shareError === 0) return { base, head, error: 0, z: 0 };
  const [low, high] = [clamp(share - shareError, 0, 1), clamp(share + shareError, 0, 1)];
  const slope = (before(high) - before(low) + after(high) - after(low)) / (2 * (high - low));
  // The gap between the two quantiles gives a second slope. The steeper is taken, so interval and p-value agree.
  const error = shareError * Math.max(slope, moved === 0 ? 0 : Math.abs((head - base) / moved));
  return { base, head, error, ...(moved === 0 && { z: 0 }) };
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
