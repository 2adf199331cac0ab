/**
 * Replay is never the only ground for a block. Where pairs say that the pass rate fell, the tasks on which they say so
 * are run again, live from the first call on both sides.
 */

import { type Contrast, contrastOf } from "../../stats/contrast.ts";
import { criticalValue } from "../../stats/normal.ts";
import { sumOf } from "../../stats/numbers.ts";
import { interleavedOnly, type Sample, signOf, type TaskRecord } from "../../stats/samples.ts";
import { MISS_RATE, type Risks } from "../risks.ts";
import type { Breakage } from "../rules/broken.ts";
import { leaningOf } from "./boundaries.ts";

/** The rechecks are looked at a few times, and each look gets this share of the pass rate's risk. */
const RISK_A_LOOK = 1 / 3;
/** The tasks were chosen for their drop, so it is overstated. The live trials need show only this share of it. */
const SHARE_OF_DROP = 1 / 3;
/** The fewest pairs that can bear a fall out, and one more. */
const FIRST_PAIRS = 6;

/** `refuted` where the live trials do not show the fall; otherwise the rechecks that are still needed, if any. */
export function recheckLive(records: readonly TaskRecord[], risks: Risks): "refuted" | Breakage["rechecks"] {
  const dropOf = ({ pairs }: TaskRecord): number => (pairs.length > 0 ? -sumOf(pairs, signOf) / pairs.length : 0);
  const suspects = records.filter((record) => dropOf(record) > 0);
  const fell = (contrast: Contrast | undefined): boolean =>
    contrast !== undefined && -contrast.change > criticalValue(RISK_A_LOOK * risks.rate) * Math.sqrt(contrast.variance);
  if (suspects.length === 0 || fell(contrastOf(records.map(interleavedOnly), risks.tolerance))) return [];

  const expected = Math.max(risks.tolerance, (SHARE_OF_DROP * sumOf(suspects, dropOf)) / suspects.length);
  const live = contrastOf(
    suspects.map(({ rechecks }): Sample => ({ ...rechecks, pairs: [] })),
    expected,
  );
  if (fell(live)) return [];
  if (live && leaningOf(live, expected) >= -Math.log(MISS_RATE)) return "refuted";

  const count = Math.max(FIRST_PAIRS, Math.ceil(sumOf(suspects, ({ rechecks }) => rechecks.base.length) / 2));
  return suspects
    .sort((a, b) => a.rechecks.base.length - b.rechecks.base.length || dropOf(b) - dropOf(a))
    .slice(0, count)
    .map(({ name }, rank) => {
      const pairs = Math.ceil((count - rank) / suspects.length);
      return { task: name, base: pairs, head: pairs };
    });
}
