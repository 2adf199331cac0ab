/** What the gate's two tests return, and how the results of the rules combine into a verdict. */
import type { GateState, TrialRequest } from "../domain/evidence.ts";
import type { GateRules } from "../domain/policy/gate-rules.ts";
import type { GateReason, VerdictKind } from "../domain/verdict.ts";
import type { TaskRecord } from "../stats/samples.ts";

/** A verdict and its reasons, the deciding one first, before any figures are attached. */
export interface Ruling {
  verdict: VerdictKind;
  reasons: GateReason[];
}

/** What the rules have shown so far. Whatever is absent has not been shown. */
export interface Established {
  /** Of the pass rate and the mean score, the one that counts for more: a fall, then a gain. */
  rate?: "fell" | "held" | "gained";
  /** Whether that is the mean score. */
  ofScore?: boolean;
  broken?: string[];
  /** The limits that head is over, and its bad endings. */
  overLimits?: GateReason[];
}

/**
 * A ruling, or the next round with what is established if that round cannot be paid for. `records` saves the caller
 * from sorting the trials a second time.
 */
export type GateStep = { state: GateState; records?: TaskRecord[] } & (
  | { ruling: Ruling }
  | { requests: TrialRequest[]; established?: Established }
);

export function errorRuling(reason: GateReason): Ruling {
  return { verdict: "error", reasons: [reason] };
}

export function hasGain({ reasons }: Ruling): boolean {
  return reasons.some(({ kind }) => kind === "gain");
}

/** The first row that fits wins. `doubt` is given where the evidence cannot support a pass. */
export function rulingOf(established: Established, rules: Pick<GateRules, "critical">, doubt?: GateReason): Ruling {
  const { rate, ofScore, broken = [], overLimits = [] } = established;
  const critical = broken.filter((task) => rules.critical.includes(task));
  // A confirmed gain outweighs a broken task, unless that task is critical.
  const blocks = critical.length > 0 || (broken.length > 0 && rate !== "gained");
  const tasks: GateReason[] = broken.length > 0 ? [{ kind: "task-broken", tasks: broken, critical, blocks }] : [];
  const gain: GateReason[] = rate === "gained" ? [{ kind: "gain", ...(ofScore && { score: true }) }] : [];

  const fall: GateReason = { kind: ofScore ? "score-fell" : "pass-rate-fell" };

  if (rate === "fell") return { verdict: "regression", reasons: [fall, ...tasks, ...overLimits] };
  if (blocks) return { verdict: "regression", reasons: [...tasks, ...overLimits, ...gain] };
  if (overLimits.length > 0)
    return { verdict: rate === "gained" ? "tradeoff" : "regression", reasons: [...overLimits, ...gain, ...tasks] };
  if (doubt) return { verdict: "inconclusive", reasons: [doubt, ...tasks] };
  return { verdict: "pass", reasons: [gain[0] ?? { kind: "within-tolerance" }, ...tasks] };
}
