/** No pass may rest on a base that has itself collapsed, since any head is as good as that. */
import type { GateReason } from "../domain/verdict.ts";
import type { TaskRecord } from "./ledger.ts";
import type { Contrast } from "./rate.ts";
import type { Risks } from "./risks.ts";
import type { Ruling } from "./ruling.ts";
import { staleness } from "./watch-rate.ts";

/** Under this pass rate, a head that passed nothing would be within the default tolerance. */
const LEAST_RATE = 0.05;
/** A run of WolfBench's that collapsed passed 16%, where the same agent's others passed 40% and 47%. */
const LEAST_SHARE_OF_STORED = 0.5;

export function onSoundBase(
  ruling: Ruling,
  contrast: Contrast | undefined,
  records: readonly TaskRecord[],
  risks: Risks,
): Ruling {
  const reason = ruling.verdict === "pass" && contrast && collapseOfBase(ruling, contrast, records, risks);
  return reason ? { verdict: "error", reasons: [reason] } : ruling;
}

/** A head that mends base is not held back by it. */
function collapseOfBase(
  { reasons }: Ruling,
  { base, head }: Contrast,
  records: readonly TaskRecord[],
  risks: Risks,
): GateReason | undefined {
  if (base === 0 && head === 0) return { kind: "nothing-passes" };
  const drift = staleness(records, risks);
  if (drift && drift.fresh < LEAST_SHARE_OF_STORED * drift.stored && head < drift.stored - risks.tolerance)
    return { kind: "base-collapsed", rate: drift.fresh, stored: drift.stored };
  const gains = reasons.some(({ kind }) => kind === "gain");
  return base < Math.min(LEAST_RATE, risks.tolerance) && !gains ? { kind: "base-collapsed", rate: base } : undefined;
}
