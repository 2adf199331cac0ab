/** The quick rule for a large drop: a sign test on trials that ran side by side, which needs only part of the suite. */

import { type Contrast, taskRates } from "../../stats/contrast.ts";
import { sumOf } from "../../stats/numbers.ts";
import { isCompared, type Sample, signOf, type TaskRecord } from "../../stats/samples.ts";
import type { Risks } from "../risks.ts";

/** The shares of disagreeing pairs that head loses, under the two alternatives that are weighed. */
const LOSING_SHARES = [0.75, 0.93];

/** A smaller drop is shown more cheaply by the test on the whole suite. */
const LEAST_DROP = 0.35;

/** How many pairs should show a collapse, where `contrast` looks like one. */
export function pairsToShow({ change, variance }: Contrast, risks: Risks): number {
  if (-change < Math.max(LEAST_DROP, risks.tolerance, 2 * Math.sqrt(variance))) return 0;
  return Math.ceil((2 * Math.log(risks.collapse)) / change);
}

/**
 * If nothing changed, each pair that disagrees is a fair coin, so the likelihood ratio reaches 1 / risk with a chance
 * of at most risk. The suite must also be down by the tolerance even if the tasks not yet seen are unchanged.
 */
export function hasCollapsed(records: readonly TaskRecord[], fresh: readonly Sample[], risks: Risks): boolean {
  let [lost, won] = [0, 0];
  const count = (sign: number): void => {
    if (sign < 0) lost++;
    if (sign > 0) won++;
  };
  for (const { interleaved, pairs } of records) {
    for (const pair of interleaved) count(signOf(pair));
    for (const pair of pairs) if (pair.fresh) count(signOf(pair));
  }
  const ratio = sumOf(LOSING_SHARES, (share) => Math.exp(lost * Math.log(2 * share) + won * Math.log(2 - 2 * share)));
  if (ratio / LOSING_SHARES.length < 1 / risks.collapse) return false;
  const rates = fresh.filter(isCompared).map(taskRates);
  return sumOf(rates, ({ base, head }) => base - head) >= risks.tolerance * records.length;
}
