import cdf from "@stdlib/stats-base-dists-normal-cdf";
import quantile from "@stdlib/stats-base-dists-normal-quantile";

/** The chance that a standard normal value exceeds `z`. */
export function tailAbove(z: number): number {
  return cdf(-z, 0, 1);
}

/** The value that a standard normal one exceeds with this chance. */
export function criticalValue(chance: number): number {
  return -quantile(chance, 0, 1);
}
