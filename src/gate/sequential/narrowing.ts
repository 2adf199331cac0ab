/** The rounds that narrow the change in the pass rate or the mean score. */
import { allocate, expectedInformation, rateStrata, type TaskAllocation } from "./allocation.ts";
import { informationOf, nextInformation } from "./boundaries.ts";
import type { CoveredLook, Look } from "./facts.ts";
import { evidenceLacking } from "./pass-rate.ts";

/** Up to about this information, more of it comes from cheap tasks, and costs far less than the round that it saves. */
const FIRST_INFORMATION = 2.6;
/** Past a fall's boundary comes the dearest part of the test, so that boundary is approached in steps half as large. */
const CAUTION = 0.5;

/** The trials that cover the rest of the suite, and those that the first look is likely to want besides. */
export function firstLookTrials(look: Look): TaskAllocation[] {
  const strata = rateStrata(look);
  return allocate(strata, Math.min(1, expectedInformation(look, strata) / FIRST_INFORMATION), look.evidence.seed);
}

/** The trials that bring the test to its next look. */
export function narrowRate(look: CoveredLook): TaskAllocation[] {
  const information = informationOf(look.contrast, look.risks.tolerance);
  const { pass, fall } = evidenceLacking(look);
  const next = nextInformation(information, Math.min(pass, CAUTION * fall));
  return allocate(rateStrata(look), information / next, look.evidence.seed);
}
