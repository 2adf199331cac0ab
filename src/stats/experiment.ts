/** An experiment's figures: each variant against the control, the frontier, and where more effort stops paying. */
import type { Trial } from "../domain/evidence.ts";
import type { Arm, ArmFigures, ExperimentFigures, Plateau } from "../domain/experiment.ts";
import type { ScorecardRow } from "../domain/scorecard.ts";
import { contrastOf } from "./contrast.ts";
import { criticalValue } from "./normal.ts";
import { sumOf } from "./numbers.ts";
import { isGraded, type Observation, passesOf } from "./samples.ts";
import { markOf, USUAL_ERRORS } from "./scorecard.ts";
import { scorecardOf } from "./scorecard-trials.ts";

interface Entrant extends Omit<ArmFigures, "scorecard"> {
  byTask: Map<string, Observation[]>;
}

/** The control comes first. All trials were interleaved. */
export function experimentFigures(
  results: { arm: Pick<Arm, "name" | "effort">; trials: Trial[] }[],
): ExperimentFigures {
  const entrants = results.map(({ arm: { name, effort }, trials }): Entrant => {
    const graded = trials.filter(isGraded);
    const byTask = new Map<string, Observation[]>();
    for (const { task, result } of graded) byTask.set(task, [...(byTask.get(task) ?? []), result]);
    return { name, effort, trials: graded.length, errors: trials.length - graded.length, byTask };
  });
  const [control] = entrants;
  const shared = [...(control?.byTask.keys() ?? [])].filter((task) => entrants.every(({ byTask }) => byTask.has(task)));
  if (shared.length > 0) rank(entrants, shared);
  const arms = entrants.map((entrant) => {
    const { byTask: _, ...figures } = entrant;
    return {
      ...figures,
      scorecard: control && entrant !== control ? compare(control, entrant, entrants.length - 1) : [],
    };
  });
  const series = new Set(entrants.flatMap(({ effort }) => effort?.series ?? []));
  const plateaus = [...series].flatMap(
    (name) => plateauOf(entrants.filter(({ effort }) => effort?.series === name)) ?? [],
  );
  return { arms, plateaus, tasks: shared.length };
}

function compare(base: Entrant, head: Entrant, comparisons: number): ScorecardRow[] {
  const samples = [...base.byTask].map(([task, trials]) => ({
    base: trials,
    head: head.byTask.get(task) ?? [],
    pairs: [],
  }));
  const contrast = contrastOf(samples, 0);
  if (!contrast) return [];
  // Bonferroni's correction, which unlike Holm's has intervals that agree with its p-values.
  const widened = scorecardOf(contrast, samples, samples, criticalValue(0.025 / comparisons));
  return scorecardOf(contrast, samples, samples, USUAL_ERRORS).map(({ mark, ...row }, at) => {
    const pValue = Math.min(1, (row.pValue ?? 1) * comparisons);
    return { ...row, interval: widened[at]?.interval, pValue, ...(mark && markOf(pValue, mark.favourable)) };
  });
}

/** Gives each entrant its standing over the same tasks. */
function rank(entrants: Entrant[], tasks: string[]): void {
  const points = entrants.map((entrant) => {
    const groups = tasks.map((task) => entrant.byTask.get(task) ?? []);
    const mean = (measure: "tokens" | "costUsd"): number | undefined => {
      const measured = groups
        .map((trials) => trials.flatMap(({ measures }) => measures[measure] ?? []))
        .filter(({ length }) => length);
      return measured.length > 0
        ? sumOf(measured, (values) => sumOf(values, Number) / values.length) / measured.length
        : undefined;
    };
    // Equal rates must compare as equal, in whatever order they were summed.
    const passRate = Number((sumOf(groups, (trials) => passesOf(trials) / trials.length) / groups.length).toFixed(12));
    return { entrant, passRate, tokens: mean("tokens"), usd: mean("costUsd") };
  });
  for (const { entrant, ...own } of points) {
    const { passRate, tokens } = own;
    const beats = (other: typeof own): boolean =>
      other.tokens !== undefined &&
      tokens !== undefined &&
      other.passRate >= passRate &&
      other.tokens <= tokens &&
      (other.passRate > passRate || other.tokens < tokens);
    entrant.standing = { ...own, frontier: tokens !== undefined && !points.some(beats) };
  }
}

function plateauOf(series: Entrant[]): Plateau | undefined {
  const levels = series.toSorted((a, b) => (a.effort?.rank ?? 0) - (b.effort?.rank ?? 0));
  if (levels.length < 2 || !levels.every(({ standing }) => standing)) return undefined;
  const pairs = (levels.length * (levels.length - 1)) / 2;
  for (const [index, lower] of levels.entries()) {
    const gains = levels.slice(index + 1).flatMap((higher) =>
      compare(lower, higher, pairs)
        .slice(0, 1)
        .map((row) => ({ higher, row })),
    );
    if (!lower.effort || gains.some(({ row }) => row.mark?.favourable)) continue;
    const [best] = gains.sort((a, b) => b.row.change - a.row.change);
    const [before, after] = [lower.standing?.tokens, best?.higher.standing?.tokens];
    const beyond = best?.higher.effort && {
      level: best.higher.effort.level,
      change: best.row.change,
      interval: best.row.interval,
      moreTokens: before && after ? after / before - 1 : undefined,
    };
    return { series: lower.effort.series, level: lower.effort.level, arm: lower.name, beyond };
  }
  return undefined;
}
