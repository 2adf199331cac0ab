/** Estimates what is still to be paid before a verdict. */
import type { Trial } from "../domain/evidence.ts";
import type { CostEstimate } from "../domain/verdict.ts";
import { meanOf, sumOf } from "../stats/numbers.ts";
import { isGraded } from "../stats/samples.ts";
import { rateStrata, trialsToAdd, varianceOf } from "./sequential/allocation.ts";
import { informationOf } from "./sequential/boundaries.ts";
import type { Look } from "./sequential/facts.ts";

/** About the information at which a harmless PR passes, on average. It shapes only the estimate, never a verdict. */
const USUAL_INFORMATION = 3;
/** A test that is still open once it has covered the suite is expected to need at least half as much again. */
const LEAST_GROWTH = 1.5;

export function remainingCost(look: Look): CostEstimate {
  const { records, samples, contrast, state, risks } = look;
  const { trials, repeats, seed } = look.evidence;
  if (repeats !== undefined) {
    const lacking = (count: number): number => Math.max(0, repeats - count);
    const count = sumOf(samples, ({ base, head }) => lacking(base.length) + lacking(head.length));
    return priced(count, count, trials);
  }
  const strata = rateStrata(look);
  const expected = (risks.tolerance * records.length) ** 2 / varianceOf(strata);
  const seen = contrast?.tasks === records.length ? informationOf(contrast, risks.tolerance) : expected;
  // The first few trials often agree by chance, which would promise too early an end.
  const information = seen < 1 ? Math.min(seen, expected) : seen;
  const share = Math.min(state.firstLook === undefined ? 1 : 1 / LEAST_GROWTH, information / USUAL_INFORMATION);
  const counts = trialsToAdd(strata, share, seed);
  const cost = strata.reduce((sum, stratum, index) => sum + stratum.cost * (counts[index] ?? 0), 0);
  return priced(sumOf(counts, Number), cost, trials);
}

/** Prices `count` trials that cost as much as `averageTrials` trials of the average task, as far as prices are known. */
function priced(count: number, averageTrials: number, trials: readonly Trial[]): CostEstimate {
  const sums = new Map<string, { count: number; tokens: number; usd: number }>();
  for (const trial of trials) {
    if (!isGraded(trial)) continue;
    const { measures, paid } = trial.result;
    const sum = sums.get(trial.task) ?? { count: 0, tokens: 0, usd: 0 };
    if (sum.count === 0) sums.set(trial.task, sum);
    sum.count++;
    sum.tokens += measures.tokens ?? 0;
    sum.usd += measures.costUsd ?? (paid.tokens > 0 ? (paid.usd * (measures.tokens ?? 0)) / paid.tokens : 0);
  }
  const tokens = meanOf([...sums.values()], (sum) => sum.tokens / sum.count);
  const usd = meanOf([...sums.values()], (sum) => sum.usd / sum.count);
  return {
    trials: count,
    ...(tokens > 0 && { tokens: Math.round(tokens * averageTrials) }),
    ...(usd > 0 && { usd: usd * averageTrials }),
  };
}

export function withSpent(more: CostEstimate, trials: readonly Trial[]): CostEstimate {
  const spent = trials.filter(({ request, result }) => request && result);
  return {
    trials: more.trials + spent.length,
    ...(more.tokens !== undefined && { tokens: more.tokens + sumOf(spent, ({ result }) => result?.paid.tokens ?? 0) }),
    ...(more.usd !== undefined && { usd: more.usd + sumOf(spent, ({ result }) => result?.paid.usd ?? 0) }),
  };
}
