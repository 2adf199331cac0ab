/** What is still to be paid before a verdict. */
import type { Evidence, GateState } from "../domain/evidence.ts";
import type { CostEstimate } from "../domain/verdict.ts";
import { contrastOf } from "../stats/contrast.ts";
import { sumOf } from "../stats/numbers.ts";
import { isGraded, type TaskRecord, viewOf } from "../stats/samples.ts";
import { informationOf } from "./sequential/boundaries.ts";
import { fieldOf } from "./sequential/look.ts";
import { place, rateCells, varianceOf } from "./sequential/placement.ts";

/** The information at which a harmless PR passes, on average. A test that is still open there needs half as much again. */
const USUAL_INFORMATION = 3;
const OVERTIME = 1.5;

export function stillToPay(evidence: Evidence, records: readonly TaskRecord[], course: GateState): CostEstimate {
  const field = fieldOf(evidence, records, course);
  const samples = records.map(viewOf(course));
  const cells = rateCells(field, samples, course.storedAside);
  const price = priceOf(evidence);
  if (evidence.repeats !== undefined) {
    const { repeats } = evidence;
    const lacking = (count: number): number => Math.max(0, repeats - count);
    const trials = sumOf(samples, ({ base, head }) => lacking(base.length) + lacking(head.length));
    return price(trials, trials);
  }
  const contrast = contrastOf(samples, field.tolerance);
  const expected = (field.tolerance * records.length) ** 2 / varianceOf(cells);
  const seen = contrast?.tasks === records.length ? informationOf(contrast, field.tolerance) : expected;
  // The first few trials often agree by chance, which would promise too early an end.
  const information = seen < 1 ? Math.min(seen, expected) : seen;
  const share = Math.min(course.firstLook === undefined ? 1 : 1 / OVERTIME, information / USUAL_INFORMATION);
  const counts = place(cells, share * varianceOf(cells), field.seed);
  const cost = cells.reduce((sum, cell, index) => sum + cell.cost * (counts[index] ?? 0), 0);
  return price(sumOf(counts, Number), cost);
}

/** Prices a number of trials that cost as much as `averageTrials` of the average task, as far as prices are known. */
function priceOf({ trials }: Evidence): (count: number, averageTrials: number) => CostEstimate {
  const sums = new Map<string, { count: number; tokens: number; usd: number }>();
  for (const trial of trials) {
    if (!isGraded(trial)) continue;
    const { measures, paid } = trial.result;
    const sum = sums.get(trial.task) ?? { count: 0, tokens: 0, usd: 0 };
    sum.count++;
    sum.tokens += measures.tokens ?? 0;
    sum.usd += measures.costUsd ?? (paid.tokens > 0 ? (paid.usd * (measures.tokens ?? 0)) / paid.tokens : 0);
    sums.set(trial.task, sum);
  }
  const tasks = [...sums.values()];
  const mean = (unit: "tokens" | "usd"): number => sumOf(tasks, (sum) => sum[unit] / sum.count) / tasks.length;
  const [tokens, usd] = [mean("tokens"), mean("usd")];
  return (count, averageTrials) => ({
    trials: count,
    ...(tokens > 0 && { tokens: Math.round(tokens * averageTrials) }),
    ...(usd > 0 && { usd: usd * averageTrials }),
  });
}

export function withSpent(more: CostEstimate, { trials }: Evidence): CostEstimate {
  const spent = trials.filter(({ request, result }) => request && result);
  return {
    trials: more.trials + spent.length,
    ...(more.tokens !== undefined && { tokens: more.tokens + sumOf(spent, ({ result }) => result?.paid.tokens ?? 0) }),
    ...(more.usd !== undefined && { usd: more.usd + sumOf(spent, ({ result }) => result?.paid.usd ?? 0) }),
  };
}
