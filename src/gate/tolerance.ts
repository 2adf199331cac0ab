import type { GateRules } from "../domain/policy/gate-rules.ts";

/**
 * The tolerance in points for a suite of this size. The trials that a verdict takes go with the inverse square of the
 * tolerance, so `auto` goes with the inverse root of the size. It keeps a mixed suite near 6 trials a task, down to 5
 * points: finer than that, a large suite gives teams nothing that they would act on.
 */
export function toleranceOf({ tolerance }: Pick<GateRules, "tolerance">, tasks: number): number {
  return tolerance === "auto" ? Math.max(5, Math.round(50 / Math.sqrt(Math.max(1, tasks)))) : tolerance;
}
