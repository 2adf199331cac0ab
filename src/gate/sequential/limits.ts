/** What one look makes of the limits on cost, latency and tool calls, once every task has run. */
import type { GateReason } from "../../domain/verdict.ts";
import { criticalValue } from "../../stats/distributions.ts";
import { freshOnly, isCompared, type Sample } from "../../stats/samples.ts";
import { type Rise, riseOf } from "../../stats/totals.ts";
import { MISS_RATE } from "../risks.ts";
import { type Limit, limitReason, limitsOf, samplesFor } from "../rules/limits.ts";
import { allocate, type TaskAllocation, totalStrata } from "./allocation.ts";
import type { Look } from "./facts.ts";
import { reliesOnStored } from "./pass-rate.ts";
import { cover } from "./rounds.ts";

/** The share of a total's variance that is left after a round. A smaller one takes fewer rounds, but more trials. */
const VARIANCE_LEFT = 0.75;
/** Where the typical task is over the limit, the total must be under it by this many standard errors: about 95%. */
const CLEARLY_UNDER_Z = 2;

interface LimitsCheck {
  /** The limits that are shown to be exceeded. */
  over: GateReason[];
  /** A total is over its limit, but on stored or replayed trials, which cannot block by themselves. */
  needs?: "fresh-base" | "no-replay";
  /** For the first limit that is still undecided: whether its estimate is over, and the trials that would narrow it. */
  open?: { looksOver: boolean; nextTrials: () => TaskAllocation[] };
}

export function checkLimits(look: Look): LimitsCheck {
  const { evidence, records, state, risks } = look;
  // A total that is being confirmed waits for a fresh base trial of every task, or a few tasks could decide it alone.
  const samples = state.confirming ? records.map(freshOnly) : look.samples;
  if (!samples.every(isCompared))
    return { over: [], open: { looksOver: true, nextTrials: () => cover(look, freshOnly) } };

  const limits = limitsOf(evidence.rules, look.costMeasure);
  const check: LimitsCheck = { over: [] };
  for (const limit of limits) {
    const compared = samplesFor(limit, { records, samples });
    const rise = riseOf(compared, limit.measure);
    if (!rise) continue;
    const allowed = Math.log1p(limit.increase);
    const result = testRise(rise, allowed, risks.limits / limits.length);
    if (result === "over") check.over.push(limitReason("over-limit", limit, rise));
    if (result === "open")
      check.open ??= { looksOver: rise.total > allowed, nextTrials: () => narrow(look, compared, limit) };
  }
  if (check.over.length === 0) return check;
  if (!state.confirming && reliesOnStored(records, state)) return { over: [], needs: "fresh-base" };
  return records.some(({ pairs }) => pairs.length > 0) ? { over: [], needs: "no-replay" } : check;
}

/** Wald's test between no rise and twice the allowed one. It closes once the estimate alone is precise enough. */
function testRise({ total, variance, typical }: Rise, allowed: number, risk: number): "over" | "within" | "open" {
  const error = Math.sqrt(variance);
  if (criticalValue(risk / 2) * error <= allowed) return total > allowed ? "over" : "within";
  if ((2 * allowed * (total - allowed)) / variance >= -Math.log(risk)) return "over";
  const margin = typical > allowed ? CLEARLY_UNDER_Z * error : 0;
  return total + margin <= allowed && total + criticalValue(MISS_RATE) * error <= 2 * allowed ? "within" : "open";
}

function narrow(look: Look, samples: readonly Sample[], limit: Limit): TaskAllocation[] {
  const allocations = allocate(totalStrata(look, samples, limit.measure), VARIANCE_LEFT, look.evidence.seed);
  if (limit.figure !== "latency") return allocations;
  // Only trials that run side by side count for latency, so both sides run equally often.
  return allocations.map(({ task, base = 0, head = 0 }) => {
    const count = Math.max(base, head);
    return { task, base: count, head: count };
  });
}
