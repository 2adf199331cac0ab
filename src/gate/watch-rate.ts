/** What one look makes of the pass rate, once every task has run. */
import type { Course } from "../domain/evidence.ts";
import { blockBoundary, evidenceOf, informationOf, isClosed, leaningOf, passBoundary } from "./boundaries.ts";
import { sideBySide, type TaskRecord } from "./ledger.ts";
import { type Contrast, contrastOf, standardError } from "./rate.ts";
import type { Risks } from "./risks.ts";

/** The log likelihood ratio against stored trials at which fresh ones are worth paying for. */
const WORTH_CONFIRMING = 2.8;
/** A test on fresh trials alone is a second chance to pass, so its boundary is this much higher. */
const SECOND_CHANCE = 1.3;
/** A gain over stored trials of this many standard errors may mean that they are stale, and hide a drop. */
const SURPRISING = 2.5;
/** The log likelihood ratio against a gain at which none is looked for any more. */
const NO_GAIN = -1;

/**
 * `confirm`: stored trials cannot settle this. `unseen`: it fell, but trials that ran side by side do not show it yet.
 */
export type RateLook = "fell" | "held" | "gained" | "open" | "confirm" | "unseen";

export function leansOnStored(records: readonly TaskRecord[], course: Course): boolean {
  return (
    !course.storedAside &&
    records.some(
      ({ stored, head, pairs }) => (stored.length > 0 && head.length > 0) || pairs.some((pair) => !pair.fresh),
    )
  );
}

export function lookAtRate(contrast: Contrast, records: readonly TaskRecord[], course: Course, risks: Risks): RateLook {
  const { tolerance } = risks;
  const closed = isClosed(contrast, risks);
  const leaning = leaningOf(contrast, tolerance);
  const boundary = closed ? 0 : passBoundary(contrast, course.firstLook ?? informationOf(contrast, tolerance));
  const clearGain = contrast.change > Math.max(tolerance / 2, SURPRISING * standardError(contrast));
  if (leansOnStored(records, course)) {
    if (clearGain || leaning <= (closed ? -Number.MIN_VALUE : -WORTH_CONFIRMING)) return "confirm";
    return leaning >= boundary ? "held" : "open";
  }
  if (clearGain) return "gained";
  if (leaning >= boundary + (course.storedAside && !closed ? SECOND_CHANCE : 0)) return "held";
  if (!closed && !(evidenceOf(contrast, -tolerance) >= blockBoundary(risks))) return "open";
  // Head may have met a bad hour that base's later trials did not.
  const together = contrastOf(records.map(sideBySide), tolerance);
  return together && -together.change > Math.sqrt(together.variance) ? "fell" : "unseen";
}

/** Whether more trials might yet confirm a gain. */
export function mayGain(contrast: Contrast, risks: Risks): boolean {
  const evidence = leaningOf(contrast, risks.tolerance) - informationOf(contrast, risks.tolerance);
  return evidence > NO_GAIN && !isClosed(contrast, risks);
}

/** The two pass rates, where fresh base trials differ from the stored ones by more than chance allows. */
export function staleness(records: readonly TaskRecord[], risks: Risks): { stored: number; fresh: number } | undefined {
  const both = records.filter(({ stored, fresh }) => stored.length > 0 && fresh.length > 0);
  const drift = contrastOf(
    both.map(({ stored, fresh }) => ({ base: stored, head: fresh, pairs: [] })),
    risks.tolerance,
  );
  const differs = drift && Math.abs(drift.change) > Math.max(risks.tolerance / 2, 3 * standardError(drift));
  return differs ? { stored: drift.base, fresh: drift.head } : undefined;
}
