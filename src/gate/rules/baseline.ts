/** Whether base's trials are fit to compare with. Stored ones may be stale, and any head is as good as a collapsed base. */
import type { GateReason } from "../../domain/verdict.ts";
import { type Contrast, contrastOf, standardError } from "../../stats/contrast.ts";
import { meanOf } from "../../stats/numbers.ts";
import { type Observation, passesOf, type Sampled, type TaskRecord, trialsOf } from "../../stats/samples.ts";
import type { Risks } from "../risks.ts";
import { hasGain, type Ruling } from "../ruling.ts";

/** Drift is tested at every look, and acting on it discards the stored trials, so it must be clear: three sigma. */
const CLEAR_DRIFT_Z = 3;
/** A lower bar, for decisions where a false alarm costs little. Chance reaches it about one time in eight. */
export const LIKELY_DRIFT_Z = 1.5;
/** Under this pass rate, a head that passed nothing would be within the default tolerance. */
const LEAST_RATE = 0.05;
/** A run of WolfBench's that collapsed passed 16%, where the same agent's others passed 40% and 47%. */
const LEAST_SHARE_OF_STORED = 0.5;
/** A few tasks may outgrow the model. More than this share of them points to a limit or a fault at the provider. */
const MOST_UNANSWERED = 1 / 3;
/** An agent that passes more often than this with its last call unanswered did not need that answer. */
const UNHARMED_RATE = 0.1;

/** The two pass rates, if fresh base trials differ from the stored ones by half the tolerance and `z` standard errors. */
export function driftOfBase(
  records: readonly TaskRecord[],
  { tolerance }: Risks,
  z = CLEAR_DRIFT_Z,
): { stored: number; fresh: number } | undefined {
  const both = records.filter(({ stored, fresh }) => stored.length > 0 && fresh.length > 0);
  const samples = both.map(({ stored, fresh }) => ({ base: stored, head: fresh, pairs: [] }));
  const drift = contrastOf(samples, tolerance);
  const differs = drift && Math.abs(drift.change) > Math.max(tolerance / 2, z * standardError(drift));
  return differs ? { stored: drift.base, fresh: drift.head } : undefined;
}

export function passesNothing(contrast: Contrast | undefined): boolean {
  return contrast?.base === 0 && contrast.head === 0;
}

/** The reason why a pass cannot stand, if base has collapsed. */
export function collapseOfBase(
  ruling: Ruling,
  contrast: Contrast,
  data: Sampled,
  risks: Risks,
): GateReason | undefined {
  if (ruling.verdict !== "pass") return undefined;
  if (passesNothing(contrast)) return { kind: "nothing-passes" };
  const { base, head } = contrast;
  const drift = driftOfBase(data.records, risks);
  if (drift && drift.fresh < LEAST_SHARE_OF_STORED * drift.stored && head < drift.stored - risks.tolerance)
    return { kind: "base-collapsed", rate: drift.fresh, stored: drift.stored };
  // A head that fixes base is not held back by it.
  if (hasGain(ruling)) return undefined;
  const unanswered = unansweredShare(data);
  if (unanswered > MOST_UNANSWERED) return { kind: "base-collapsed", rate: base, unanswered };
  // With a wide tolerance, even the loss of all that a weak base passes would be within it.
  const isTooWeak = head === 0 || base < Math.min(LEAST_RATE, risks.tolerance);
  return isTooWeak ? { kind: "base-collapsed", rate: base } : undefined;
}

/** The share of base's trials that gave up for lack of an answer. They cannot show what head would have done with one. */
function unansweredShare({ samples }: Sampled): number {
  // A trial that is ended at its limit is often in the middle of a call, so only those that exited count.
  const gaveUp = ({ unanswered, ending }: Observation): boolean => unanswered === true && ending === "exited";
  const tasks = samples.map((sample) => trialsOf(sample, "base"));
  const all = tasks.flatMap((trials) => trials.filter(gaveUp));
  if (passesOf(all) >= UNHARMED_RATE * all.length) return 0;
  return meanOf(tasks, (trials) => trials.filter(gaveUp).length / (trials.length || 1));
}
