/** What one look makes of the limits on cost, latency and tool calls, once every task has run. */
import type { GateRules } from "../../domain/policy/gate-rules.ts";
import type { GateReason } from "../../domain/verdict.ts";
import { criticalValue } from "../../stats/normal.ts";
import type { Sample } from "../../stats/samples.ts";
import { MISS_RATE, risksOf } from "../risks.ts";
import { type Limit, limitsOf, overLimit, type Rise, riseOf, samplesFor } from "../rules/limits.ts";
import { type Field, ordersToCut, type TaskAllocation, totalCells } from "./placement.ts";

/** The share of a total's variance that is left after a round. */
const CUT = 0.75;

export interface LimitsLook {
  over: GateReason[];
  /** A total looks over its limit against stored trials. */
  confirm: boolean;
  /** For the first limit that is still undecided. `alarming` where its estimate is over. */
  open?: { alarming: boolean; orders: () => TaskAllocation[] };
}

export function lookAtLimits(
  field: Field,
  samples: readonly Sample[],
  rules: GateRules,
  leansOnStored: boolean,
): LimitsLook {
  const limits = limitsOf(rules, field.measure);
  const look: LimitsLook = { over: [], confirm: false };
  for (const limit of limits) {
    const compared = samplesFor(limit, field.records, samples);
    const rise = riseOf(compared, limit.measure);
    const state = rise ? stateOf(rise, limit, risksOf(rules).limits / limits.length) : "within";
    if (!rise || state === "within") continue;
    if (state === "open")
      look.open ??= {
        alarming: rise.total > Math.log1p(limit.increase),
        orders: () => ordersFor(field, compared, limit),
      };
    else if (leansOnStored) look.confirm = true;
    else look.over.push(overLimit(limit, rise));
  }
  return look;
}

/** Wald's test between no rise and twice the limit, closed once the estimate alone is good enough. */
function stateOf({ total, variance, typical }: Rise, { increase }: Limit, risk: number): "over" | "within" | "open" {
  const limit = Math.log1p(increase);
  const error = Math.sqrt(variance);
  if (criticalValue(risk / 2) * error <= limit) return total > limit ? "over" : "within";
  if ((2 * limit * (total - limit)) / variance >= -Math.log(risk)) return "over";
  const margin = typical > limit ? 2 * error : 0;
  return total + margin <= limit && total + criticalValue(MISS_RATE) * error <= 2 * limit ? "within" : "open";
}

function ordersFor(field: Field, samples: readonly Sample[], limit: Limit): TaskAllocation[] {
  const orders = ordersToCut(totalCells(field, samples, limit.measure), CUT, field.seed);
  if (limit.figure !== "latency") return orders;
  return orders.map((order) => ({
    ...order,
    base: Math.max(order.base, order.head),
    head: Math.max(order.base, order.head),
  }));
}
