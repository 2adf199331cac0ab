import type { GateState, TrialRequest } from "../domain/evidence.ts";
import type { GateRules } from "../domain/policy/gate-rules.ts";
import type { GateReason, VerdictKind } from "../domain/verdict.ts";
import type { Contrast } from "../stats/contrast.ts";

/** A verdict and its reasons, the deciding one first, before any figures are attached. */
export interface Ruling {
  verdict: VerdictKind;
  reasons: GateReason[];
}

/** What the rules have established. `overLimits` includes the rule on endings. */
export interface Established {
  rate: "fell" | "held" | "gained" | "open";
  broken: string[];
  overLimits: GateReason[];
}

export const NOTHING_ESTABLISHED: Established = { rate: "open", broken: [], overLimits: [] };

/** A ruling, or the next round with what stands if that round cannot be paid for. */
export type GateStep = { course: GateState } & (
  | { ruling: Ruling }
  | { requests: TrialRequest[]; standing: Established }
);

export function passesNothing(contrast: Contrast | undefined): boolean {
  return contrast?.base === 0 && contrast.head === 0;
}

export const NOTHING_PASSES: Ruling = { verdict: "error", reasons: [{ kind: "nothing-passes" }] };

export function hasGain({ reasons }: Ruling): boolean {
  return reasons.some(({ kind }) => kind === "gain");
}

export const ONE_SIDED_ERRORS: Ruling = { verdict: "error", reasons: [{ kind: "one-sided-errors" }] };

/** `lacking` is given where the evidence cannot support a pass. */
export function rulingOf({ rate, broken, overLimits }: Established, rules: GateRules, lacking?: GateReason): Ruling {
  const critical = broken.filter((task) => rules.critical.includes(task));
  const blocks = critical.length > 0 || (broken.length > 0 && rate !== "gained");
  const named: GateReason[] = broken.length > 0 ? [{ kind: "task-broken", tasks: broken, critical, blocks }] : [];
  const gain: GateReason[] = rate === "gained" ? [{ kind: "gain" }] : [];
  if (rate === "fell") return { verdict: "regression", reasons: [{ kind: "pass-rate-fell" }, ...named, ...overLimits] };
  if (blocks) return { verdict: "regression", reasons: [...named, ...overLimits, ...gain] };
  if (overLimits.length > 0)
    return { verdict: rate === "gained" ? "tradeoff" : "regression", reasons: [...overLimits, ...gain, ...named] };
  if (lacking) return { verdict: "inconclusive", reasons: [lacking, ...named] };
  return { verdict: "pass", reasons: [gain[0] ?? { kind: "within-tolerance" }, ...named] };
}
