/** Scores count on a scale from 0 to 1. */

/** A similarity that is computed in single precision can overshoot 1 by about 1e-7. */
const ROUNDING = 1e-6;

/** `value` as a score from 0 to 1, or nothing if it is no number on that scale. */
export function unitScore(value: unknown): number | undefined {
  const isOnScale = typeof value === "number" && value >= -ROUNDING && value <= 1 + ROUNDING;
  return isOnScale ? Math.min(1, Math.max(0, value)) : undefined;
}
