/** The scorecard of two sides' trials on one suite. */
import type { ScorecardRow } from "../domain/scorecard.ts";
import { type Measures, SIDES, type Side } from "../domain/trial.ts";
import { type Contrast, intervalOf, standardError } from "./contrast.ts";
import type { Observation, Sample } from "./samples.ts";
import { compareFigure, type Figure, rowOf, SAME_TASKS } from "./scorecard.ts";

const PASS_RATE: Figure = { metric: "pass-rate", unit: "share", better: "higher" };

const LEAST_TIMED_SHARE = 0.1;

const FIGURES: (Omit<Figure, "better"> & { measure: keyof Measures })[] = [
  { metric: "tokens-p50", unit: "tokens", measure: "tokens", quantile: 0.5 },
  { metric: "tokens-p95", unit: "tokens", measure: "tokens", quantile: 0.95 },
  { metric: "cost", unit: "usd", measure: "costUsd" },
  { metric: "first-edit-p50", unit: "seconds", measure: "firstEditS", quantile: 0.5 },
  { metric: "first-edit-p95", unit: "seconds", measure: "firstEditS", quantile: 0.95 },
  { metric: "duration", unit: "seconds", measure: "durationS" },
  { metric: "tool-calls", unit: "count", measure: "toolCalls" },
];

/**
 * Times come from `interleaved` alone, since a provider's speed drifts, and only where that covers a fair part of the
 * suite. A figure that nothing measured has no row.
 */
export function scorecardOf(
  contrast: Contrast,
  samples: readonly Sample[],
  interleaved: readonly Sample[],
  errors: number,
): ScorecardRow[] {
  const rate = rowOf(PASS_RATE, { base: contrast.base, head: contrast.head, error: standardError(contrast) }, errors);
  const rows: ScorecardRow[] = [{ ...rate, interval: intervalOf(contrast, errors) }];
  let groups: Record<Side, number[][]> | undefined;
  for (const [index, { measure, ...figure }] of FIGURES.entries()) {
    if (!groups || measure !== FIGURES[index - 1]?.measure)
      groups = groupsOf(figure.unit === "seconds" ? interleaved : samples, measure);
    const least = figure.unit === "seconds" ? contrast.tasks * LEAST_TIMED_SHARE : 0;
    // An agent with no model has zeros here, which say nothing.
    const isUsed = SIDES.some((side) => groups?.[side].some((values) => values.some(Boolean)));
    if (groups.base.length > least && (isUsed || figure.unit === "count"))
      rows.push(compareFigure({ ...figure, better: "lower" }, groups, SAME_TASKS, errors));
  }
  return rows;
}

/** For trials that may have run at different times: the figures alone, with no claim that the agent made the difference. */
export function untestedTimes(samples: readonly Sample[]): ScorecardRow[] {
  return FIGURES.filter(({ unit }) => unit === "seconds").flatMap(({ measure, ...figure }) => {
    const groups = groupsOf(samples, measure);
    if (groups.base.length === 0) return [];
    const { interval, pValue, mark, ...row } = compareFigure({ ...figure, better: "lower" }, groups, SAME_TASKS);
    return [row];
  });
}

function groupsOf(samples: readonly Sample[], measure: keyof Measures): Record<Side, number[][]> {
  const groups: Record<Side, number[][]> = { base: [], head: [] };
  for (const sample of samples) {
    const [base, head] = [valuesOf(sample, "base", measure), valuesOf(sample, "head", measure)];
    if (base.length === 0 || head.length === 0) continue;
    groups.base.push(base);
    groups.head.push(head);
  }
  return groups;
}

function valuesOf(sample: Sample, side: Side, measure: keyof Measures): number[] {
  const values: number[] = [];
  const add = ({ measures }: Observation): void => {
    const value = measures[measure];
    if (value !== undefined) values.push(value);
  };
  // A coupled head trial is set against its own partner, so a path that did not change shows no change.
  if (sample.pairs.length > sample.head.length) for (const pair of sample.pairs) add(pair[side]);
  else for (const observation of sample[side]) add(observation);
  return values;
}
