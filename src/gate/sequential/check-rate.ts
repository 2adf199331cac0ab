/** What one look makes of the pass rate, once every task has run. */
import type { GateState } from "../../domain/evidence.ts";
import { type Contrast, contrastOf, intervalOf, standardError } from "../../stats/contrast.ts";
import { sideBySide, type TaskRecord } from "../../stats/samples.ts";
import type { Risks } from "../risks.ts";
import {
  blockBoundary,
  evidenceOf,
  informationOf,
  isClosed,
  leaningOf,
  passBoundary,
  SEQUENTIAL_ERRORS,
} from "./boundaries.ts";

/** The log likelihood ratio against stored trials at which fresh ones are worth paying for. */
const WORTH_CONFIRMING = 2.6;
/** A test on fresh trials alone is a second chance to pass, so its boundary is this much higher. */
const SECOND_CHANCE = 1.2;
/** A gain over stored trials of this many standard errors may mean that they are stale, and hide a drop. */
const SURPRISING = 2.5;
/** The log likelihood ratio against a gain at which none is looked for any more. */
const NO_GAIN = -1;
/** A pass needs an interval that excludes a drop of this many tolerances, and the loss of every task. */
const WORST_DROP = 3;

/**
 * `confirm`: stored trials cannot settle this. `unseen`: it fell, but trials that ran side by side do not show it yet.
 */
export type RateLook = "fell" | "held" | "gained" | "open" | "confirm" | "unseen";

export function leansOnStored(records: readonly TaskRecord[], course: GateState): boolean {
  return (
    !course.storedAside &&
    records.some(
      ({ stored, head, pairs }) => (stored.length > 0 && head.length > 0) || pairs.some((pair) => !pair.fresh),
    )
  );
}

export function lookAtRate(
  contrast: Contrast,
  records: readonly TaskRecord[],
  course: GateState,
  risks: Risks,
): RateLook {
  const { tolerance } = risks;
  const closed = isClosed(contrast, risks);
  const leaning = leaningOf(contrast, tolerance);
  const against = evidenceOf(contrast, -tolerance);
  const boundary = closed ? 0 : passBoundary(contrast, course.firstLook ?? informationOf(contrast, tolerance));
  const clearGain = contrast.change > Math.max(tolerance / 2, SURPRISING * standardError(contrast));
  const held = intervalOf(contrast, SEQUENTIAL_ERRORS).low > -Math.min(1, WORST_DROP * tolerance) ? "held" : "open";
  if (leansOnStored(records, course)) {
    const largeGain = contrast.change > 2 * Math.max(tolerance, standardError(contrast));
    if (clearGain || largeGain || against >= WORTH_CONFIRMING || (closed && leaning < 0)) return "confirm";
    return leaning >= boundary ? held : "open";
  }
  if (clearGain) return "gained";
  if (leaning >= boundary + SECOND_CHANCE) return held;
  if (leaning >= boundary && (closed || !isSecondChance(records, course, risks))) return held;
  if (!closed && against < blockBoundary(risks)) return "open";
  // Head may have met a bad hour that base's later trials did not.
  const together = contrastOf(records.map(sideBySide), tolerance);
  return together && -together.change > Math.sqrt(together.variance) ? "fell" : "unseen";
}

/** Stored trials that look stale gave no real first chance. */
function isSecondChance(records: readonly TaskRecord[], { storedAside, refuted }: GateState, risks: Risks): boolean {
  if (refuted) return true;
  return storedAside && records.some(({ stored }) => stored.length > 0) && !staleness(records, risks, 1.5);
}

/** Whether more trials might yet confirm a gain. */
export function mayGain(contrast: Contrast, risks: Risks): boolean {
  const evidence = leaningOf(contrast, risks.tolerance) - informationOf(contrast, risks.tolerance);
  return evidence > NO_GAIN && !isClosed(contrast, risks);
}

/** The two pass rates, where fresh base trials differ from the stored ones by more than `errors` standard errors. */
export function staleness(
  records: readonly TaskRecord[],
  risks: Risks,
  errors = 3,
): { stored: number; fresh: number } | undefined {
  const both = records.filter(({ stored, fresh }) => stored.length > 0 && fresh.length > 0);
  const drift = contrastOf(
    both.map(({ stored, fresh }) => ({ base: stored, head: fresh, pairs: [] })),
    risks.tolerance,
  );
  const differs = drift && Math.abs(drift.change) > Math.max(risks.tolerance / 2, errors * standardError(drift));
  return differs ? { stored: drift.base, fresh: drift.head } : undefined;
}
