/** What one look makes of the pass rate, or of the mean score. */
import type { GateState } from "../../domain/evidence.ts";
import { type Contrast, contrastOf, intervalOf, standardError } from "../../stats/contrast.ts";
import { meanOf } from "../../stats/numbers.ts";
import { freshOnly, interleavedOnly, signOf, type TaskRecord, viewOf, withStored } from "../../stats/samples.ts";
import type { Risks } from "../risks.ts";
import { driftOfBase } from "../rules/baseline.ts";
import { withErrorsAsFailures } from "../rules/errors.ts";
import {
  blockBoundary,
  evidenceAgainstDrop,
  evidenceForDrop,
  informationOf,
  isClosed,
  passBoundary,
  SEQUENTIAL_Z,
} from "./boundaries.ts";
import { dropsToRuleOut } from "./drops.ts";
import type { CoveredLook, Look } from "./facts.ts";

/** The log likelihood ratio for a drop at which fresh base trials are worth paying for. Calibrated by simulation. */
const WORTH_CONFIRMING = 3.2;
/** A test on fresh trials after one on stored trials is a second chance, so it needs this much more. Calibrated too. */
const SECOND_CHANCE = 2.5;
/** Stored trials that differ from fresh ones by this many standard errors gave head no real first chance. */
const NO_CHANCE_Z = 2.5;
/** A gain is clear from this many standard errors. That is a little more than the interval, so the two agree. */
const CLEAR_GAIN_Z = 2.5;
/** A gain of this many tolerances and standard errors is confirmed sooner, since stale trials could be hiding a drop. */
const LARGE_GAIN = 2;
/** The log likelihood ratio for a gain, about 1 to 3, under which no more trials are spent on looking for one. */
const NO_GAIN = -1;
/** A pass needs an interval that excludes a drop of this many tolerances. It matters only on tiny suites. */
const WORST_DROP = 3;
/** The shares of disagreeing pairs that head loses in a partial and in a nearly total collapse. Both are tested. */
const LOSING_SHARES = [0.75, 0.93];
/** A drop looks like a collapse from this size and this many standard errors. The main test finds a smaller one for less. */
const COLLAPSE = { drop: 0.35, z: 2 };
/** On part of the suite, a collapse is a drop of at least this much. Less blocked too many simulated trades. */
export const LEAST_COLLAPSE = 1 / 8;

type RateCheck =
  | "fell"
  | "held"
  | "gained"
  | "open"
  /** Stored trials show a fall or a gain, and cannot settle either. */
  | "needs-fresh-base"
  /** It fell, but the trials that ran side by side do not show that yet. */
  | "needs-pairs"
  /** Counting the errors as failures gives the opposite verdict. */
  | "one-sided-errors";

const passes = (check: RateCheck): boolean => check === "held" || check === "gained";

/** A fall in either figure blocks, and a pass needs both to be decided. */
const WEIGHTIEST_FIRST: RateCheck[] = [
  "fell",
  "one-sided-errors",
  "needs-fresh-base",
  "needs-pairs",
  "open",
  "gained",
  "held",
];

/** Checks each figure, and gives the one whose result says what happens next. */
export function weightiestCheck(figures: CoveredLook[]): { figure: CoveredLook; check: RateCheck } {
  return figures
    .map((figure) => ({ figure, check: checkRate(figure) }))
    .reduce((a, b) => (WEIGHTIEST_FIRST.indexOf(b.check) < WEIGHTIEST_FIRST.indexOf(a.check) ? b : a));
}

/** Errors that fall on one side must not help it, so a pass or a fall has to hold with them counted as failures too. */
function checkRate(look: CoveredLook): RateCheck {
  const { records, contrast, state, risks } = look;
  const plain = hasCollapsed(records, risks) ? "fell" : testRate(contrast, records, look);
  const recounted = plain === "fell" || passes(plain) ? withErrorsAsFailures(records) : undefined;
  const recount = recounted && contrastOf(recounted.map(viewOf(state)), risks.tolerance);
  if (!recounted || !recount) return plain;
  if (passes(plain) ? recount.change >= contrast.change : recount.change <= contrast.change) return plain;

  const again = hasCollapsed(recounted, risks) ? "fell" : testRate(recount, recounted, look);
  if (plain === "fell") return passes(again) ? "one-sided-errors" : again;
  const isOneSided = contrast.change - recount.change > risks.tolerance / 2;
  // Errors that both sides share add noise and no change, so with those only the change is taken from the recount.
  const shifted = testRate(isOneSided ? recount : { ...contrast, change: recount.change }, recounted, look);
  if (passes(shifted)) return shifted;
  // Only fresh base trials show whether base meets as many errors now.
  if (reliesOnStored(records, state)) return isOneSided ? "needs-fresh-base" : shifted;
  return again === "fell" || isClosed(contrast, risks) ? "one-sided-errors" : "open";
}

/** How far the evidence is from the boundary for a pass, and from that for a fall. It has crossed one at zero or less. */
export function evidenceLacking({
  contrast,
  records,
  state,
  risks,
  ofScore,
}: CoveredLook): Record<"pass" | "fall", number> {
  const { tolerance } = risks;
  const forPass = evidenceAgainstDrop(contrast, tolerance);
  const isOnStored = reliesOnStored(records, state);
  const fall = (isOnStored ? WORTH_CONFIRMING : blockBoundary(risks)) - evidenceForDrop(contrast, tolerance);
  if (isClosed(contrast, risks)) return { pass: -forPass, fall: forPass < 0 ? 0 : fall };
  const information = informationOf(contrast, tolerance);
  const shareAtFirst = ((ofScore ? state.firstScoreLook : state.firstLook) ?? information) / information;
  const drops = isOnStored && !ofScore ? dropsToRuleOut(contrast, records, tolerance) : [{ contrast, size: tolerance }];
  const lacking = drops.map(({ contrast, size }) => {
    const boundary = passBoundary(contrast, shareAtFirst * informationOf(contrast, size));
    return boundary - evidenceAgainstDrop(contrast, size);
  });
  const handicap = !isOnStored && isSecondChance(records, state, risks) ? SECOND_CHANCE : 0;
  return { pass: Math.max(...lacking) + handicap, fall };
}

function testRate(contrast: Contrast, records: readonly TaskRecord[], look: Look): RateCheck {
  const { tolerance } = look.risks;
  const lacking = evidenceLacking({ ...look, records, contrast });
  const clearGain = contrast.change > Math.max(tolerance / 2, CLEAR_GAIN_Z * standardError(contrast));
  const held = intervalOf(contrast, SEQUENTIAL_Z).low > -Math.min(1, WORST_DROP * tolerance) ? "held" : "open";
  // Stored trials can support a pass, but never a block or a gain.
  if (reliesOnStored(records, look.state)) {
    const largeGain = contrast.change > LARGE_GAIN * Math.max(tolerance, standardError(contrast));
    if (clearGain || largeGain || lacking.fall <= 0) return "needs-fresh-base";
    return lacking.pass <= 0 ? held : "open";
  }
  if (clearGain) return "gained";
  if (lacking.pass <= 0) return held;
  if (lacking.fall > 0) return "open";
  // The provider may have been worse while head ran than while base did, so pairs must show the drop too.
  const paired = records.map((record) => ({ ...interleavedOnly(record), pairs: freshOnly(record).pairs }));
  const together = contrastOf(paired, tolerance);
  return together && -together.change > Math.sqrt(together.variance) ? "fell" : "needs-pairs";
}

export function reliesOnStored(records: readonly TaskRecord[], state: GateState): boolean {
  const usesStored = ({ stored, head, pairs }: TaskRecord): boolean =>
    (stored.length > 0 && head.length > 0) || pairs.some((pair) => !pair.fresh);
  return !state.storedAside && records.some(usesStored);
}

/** Whether head has had a chance to pass already. Stored trials that look stale gave it no real one. */
function isSecondChance(records: readonly TaskRecord[], { storedAside, refuted }: GateState, risks: Risks): boolean {
  if (refuted) return true;
  return storedAside && records.some(({ stored }) => stored.length > 0) && !driftOfBase(records, risks, NO_CHANCE_Z);
}

/** Whether more trials might yet confirm a gain. */
export function mayGain(contrast: Contrast, risks: Risks): boolean {
  const evidence = evidenceAgainstDrop(contrast, risks.tolerance) - informationOf(contrast, risks.tolerance);
  return evidence > NO_GAIN && !isClosed(contrast, risks);
}

/**
 * The quick test for a large drop: a sign test on the trials that ran side by side, which needs only part of the suite.
 * If nothing changed, each pair that disagrees is a fair coin, so the likelihood ratio reaches 1 / risk with a chance
 * of at most risk. The suite must also be down by the tolerance even if the tasks not yet run are unchanged.
 */
export function hasCollapsed(records: readonly TaskRecord[], risks: Risks): boolean {
  const paired = records.filter(({ interleaved, pairs }) => interleaved.length + pairs.length > 0);
  const signs = paired.flatMap((record) => record.interleaved.concat(freshOnly(record).pairs)).map(signOf);
  const [lost, won] = [signs.filter((sign) => sign < 0).length, signs.filter((sign) => sign > 0).length];
  const ratio = meanOf(LOSING_SHARES, (share) => Math.exp(lost * Math.log(2 * share) + won * Math.log(2 - 2 * share)));
  if (ratio < 1 / risks.collapse) return false;
  const seen = contrastOf(records.map(freshOnly), risks.tolerance);
  if (!seen || -seen.change * seen.tasks < risks.tolerance * records.length) return false;
  // The pairs favour cheap tasks that base passes, so a modest loss there may have been won back on the others.
  const wholes = [seen, contrastOf(records.map(withStored), risks.tolerance)].flatMap((contrast) =>
    contrast?.tasks === records.length ? contrast : [],
  );
  if (wholes.length === 0) return -seen.change >= LEAST_COLLAPSE;
  return wholes.some(({ change, variance }) => -change >= SEQUENTIAL_Z * Math.sqrt(variance));
}

/** About how many pairs it takes to show a collapse, or zero if `contrast` does not look like one. */
export function pairsToShowCollapse({ change, variance }: Contrast, risks: Risks): number {
  if (-change < Math.max(COLLAPSE.drop, risks.tolerance, COLLAPSE.z * Math.sqrt(variance))) return 0;
  return Math.ceil((2 * Math.log(risks.collapse)) / change);
}
