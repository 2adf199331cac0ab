/** What a trial is likely to cost from here on. It decides who gets money first, and no ceiling depends on it. */
import type { Funding } from "../domain/job.ts";
import { clamp, meanOf, sumOf } from "../stats/numbers.ts";

/**
 * A trial that has outspent all that went before it is taken to need this many times as much again. It is a judgement:
 * a lower value holds back fewer trials for one outlier, and leaves more unfinished when all of them prove dear.
 */
const UNPRECEDENTED_FACTOR = 8;
/** Up to this multiple of the cost that was expected of it, a trial is ordinary. Runs of one task vary that much. */
const ORDINARY_FACTOR = 2;

/** `finished` holds the costs of the assessment's latest trials. */
export function likelyRestUsd(
  { mostUsd, likelyUsd }: Pick<Funding, "mostUsd" | "likelyUsd">,
  spentUsd: number,
  finished: readonly number[],
): number {
  // One more trial is counted, at the most that it may cost, so that a few cheap ones do not admit a crowd.
  const usual = likelyUsd ?? (mostUsd + sumOf(finished, (usd) => usd)) / (finished.length + 1);
  const precedents = likelyUsd === undefined ? finished : [ORDINARY_FACTOR * likelyUsd];
  const dearer = precedents.filter((usd) => usd >= spentUsd);
  const rest = dearer.length > 0 ? meanOf(dearer, (usd) => usd - spentUsd) : UNPRECEDENTED_FACTOR * spentUsd;
  return clamp(Math.max(usual - spentUsd, rest), 0, Math.max(0, mostUsd - spentUsd));
}
