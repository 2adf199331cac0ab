import type { GateRules } from "../domain/policy/gate-rules.ts";
import type { TaskRecord } from "../stats/samples.ts";
import { isScoredSuite } from "../stats/scores.ts";
import { toleranceOf } from "./tolerance.ts";

/** How often a drop of exactly the tolerance may pass. This is the conventional power of 80%. */
export const MISS_RATE = 0.2;

/** The tolerance as a share, and how often each rule may block a harmless PR. */
export type Risks = Record<"tolerance" | "rate" | "collapse" | "broken" | "limits" | "endings", number>;

/**
 * The rules' shares add up to `falseBlockRate`. The pass rate gets most, since its test takes most of the trials. Where
 * trials have scores, the mean score gets half of what the pass rate would.
 */
export function risksOf(rules: GateRules, records: readonly TaskRecord[]): Risks {
  const { falseBlockRate } = rules;
  const figures = isScoredSuite(records) ? 2 : 1;
  return {
    tolerance: toleranceOf(rules, records.length) / 100,
    rate: (0.8 * falseBlockRate) / figures,
    collapse: (0.08 * falseBlockRate) / figures,
    broken: 0.07 * falseBlockRate,
    limits: 0.035 * falseBlockRate,
    endings: 0.015 * falseBlockRate,
  };
}
