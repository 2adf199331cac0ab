/** Errors that fall on one side must not help it, so a pass or a fall has to hold with them counted as failures too. */
import type { GateState } from "../../domain/evidence.ts";
import { type Contrast, contrastOf } from "../../stats/contrast.ts";
import { freshOnly, type TaskRecord, viewOf } from "../../stats/samples.ts";
import type { Risks } from "../risks.ts";
import { withErrorsAsFailures } from "../rules/errors.ts";
import { isClosed } from "./boundaries.ts";
import { leansOnStored, lookAtRate, type RateLook } from "./check-rate.ts";
import { hasCollapsed } from "./collapse.ts";

/** `one-sided` where the two ways of counting lead to opposite verdicts. */
export function despiteErrors(
  seen: RateLook,
  contrast: Contrast,
  records: readonly TaskRecord[],
  course: GateState,
  risks: Risks,
): RateLook | "one-sided" {
  const passes = (look: RateLook): boolean => look === "held" || look === "gained";
  const recount = seen === "fell" || passes(seen) ? withErrorsAsFailures(records) : undefined;
  const other = recount && contrastOf(recount.map(viewOf(course)), risks.tolerance);
  if (!recount || !other) return seen;
  if (passes(seen) ? other.change >= contrast.change : other.change <= contrast.change) return seen;

  const collapsed = hasCollapsed(recount, recount.map(freshOnly), risks);
  if (seen === "fell") {
    const again = collapsed ? "fell" : lookAtRate(other, recount, course, risks);
    return passes(again) ? "one-sided" : again;
  }
  const isOneSided = contrast.change - other.change > risks.tolerance / 2;
  // Errors that both sides share add noise and no change, so with those only the change is taken from the recount.
  const shifted = lookAtRate(isOneSided ? other : { ...contrast, change: other.change }, recount, course, risks);
  if (passes(shifted)) return shifted;
  // Only fresh base trials show whether base meets as many errors now.
  if (leansOnStored(records, course)) return isOneSided ? "confirm" : shifted;
  const fell = collapsed || isClosed(contrast, risks) || lookAtRate(other, recount, course, risks) === "fell";
  return fell ? "one-sided" : "open";
}
