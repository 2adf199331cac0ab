import type { GateRules } from "../domain/policy/gate-rules.ts";

/** How often a drop of exactly the tolerance may pass. */
export const MISS_RATE = 0.2;

/** The tolerance as a share, and the part of `falseBlockRate` that each way of blocking may use. They add up to it. */
export interface Risks {
  tolerance: number;
  rate: number;
  collapse: number;
  broken: number;
  limits: number;
  endings: number;
}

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
