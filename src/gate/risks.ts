import type { GateRules } from "../domain/policy/gate-rules.ts";

/** How often a drop of exactly the tolerance may pass. This is the conventional power of 80%. */
export const MISS_RATE = 0.2;

/** The tolerance as a share, and how often each rule may block a harmless PR. */
export type Risks = Record<"tolerance" | "rate" | "collapse" | "broken" | "limits" | "endings", number>;

/** The rules' shares add up to `falseBlockRate`. The pass rate gets most, since its test takes most of the trials. */
export function risksOf({ tolerance, falseBlockRate }: GateRules): Risks {
  return {
    tolerance: tolerance / 100,
    rate: 0.8 * falseBlockRate,
    collapse: 0.08 * falseBlockRate,
    broken: 0.07 * falseBlockRate,
    limits: 0.035 * falseBlockRate,
    endings: 0.015 * falseBlockRate,
  };
}
