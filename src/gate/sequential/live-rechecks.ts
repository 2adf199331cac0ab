/**
 * Replay is never the only ground for a block. Where pairs say that the pass rate fell, the tasks on which they say so
 * are run again, live from the first call on both sides.
 */
import { type Contrast, contrastOf } from "../../stats/contrast.ts";
import { criticalValue } from "../../stats/distributions.ts";
import { sumOf } from "../../stats/numbers.ts";
import { interleavedOnly, signOf, type TaskRecord } from "../../stats/samples.ts";
import type { Risks } from "../risks.ts";
import type { TaskAllocation } from "./allocation.ts";
import { rulesOutDrop } from "./boundaries.ts";

/** The rechecks are taken to be looked at about three times, so each look gets a third of the pass rate's risk. */
const RISK_PER_LOOK = 1 / 3;
/** The tasks were chosen for their drop, so it is overstated. The live trials need show only this share of it. */
const SHARE_OF_DROP = 1 / 3;
/** One more than the fewest pairs that can confirm a fall. */
const FIRST_PAIRS = 6;

/** `refuted` where the live trials do not show the fall; otherwise the rechecks that are still needed, if any. */
export function liveRechecks(records: readonly TaskRecord[], risks: Risks): "refuted" | TaskAllocation[] {
  const dropOf = ({ pairs }: TaskRecord): number => (pairs.length > 0 ? -sumOf(pairs, signOf) / pairs.length : 0);
  const suspects = records.filter((record) => dropOf(record) > 0);
  const z = criticalValue(RISK_PER_LOOK * risks.rate);
  const fell = (seen?: Contrast): boolean => seen !== undefined && -seen.change > z * Math.sqrt(seen.variance);
  if (suspects.length === 0 || fell(contrastOf(records.map(interleavedOnly), risks.tolerance))) return [];

  const expected = Math.max(risks.tolerance, (SHARE_OF_DROP * sumOf(suspects, dropOf)) / suspects.length);
  const samples = suspects.map(({ rechecks }) => ({ ...rechecks, pairs: [] }));
  const live = contrastOf(samples, expected);
  if (fell(live)) return [];
  if (live && rulesOutDrop(live, expected)) return "refuted";

  // Each round adds half as many rechecks again, on the tasks that have had the fewest.
  const count = Math.max(FIRST_PAIRS, Math.ceil(sumOf(samples, ({ base }) => base.length) / 2));
  return suspects
    .sort((a, b) => a.rechecks.base.length - b.rechecks.base.length || dropOf(b) - dropOf(a))
    .slice(0, count)
    .map(({ name }, rank) => {
      const pairs = Math.ceil((count - rank) / suspects.length);
      return { task: name, base: pairs, head: pairs, purpose: "recheck" };
    });
}
