/** Finds the money for each request of a trial, the agent's or a control, and notes what it cost. */
import type { Reservation } from "../../domain/job.ts";
import type { Fault, Spend } from "../../domain/trial.ts";
import type { TrialBudget } from "./budget.ts";
import type { Clock } from "./clock.ts";
import { OUT_OF_MONEY, type TrialEnding } from "./ending.ts";
import { stringOf } from "./json.ts";
import type { Pricer } from "./prices.ts";
import type { Spender } from "./upstream/providers.ts";
import { leastUsage, mostUsage, type SizedRequest } from "./upstream/usage.ts";

export interface TrialSpender extends Spender {
  /** Set if the agent gave up on a call that was waiting for money, and has had none paid for since. */
  fault(): Fault | undefined;
}

/** An agent that hangs up sooner would not have waited for a model either, so that is its own doing. */
const NOTABLE_WAIT_MS = 1000;
const GAVE_UP: Fault = { kind: "outage", message: "The agent gave up on a model call that was waiting for money." };

export function createTrialSpender(
  { allowanceUsd, reservation, spent }: { allowanceUsd: number; reservation?: Reservation; spent?(total: Spend): void },
  { price, budget, ending, clock }: { price: Pricer; budget: TrialBudget; ending: TrialEnding; clock: Clock },
): TrialSpender {
  let gaveUp = false;

  /** The agent may ask for a dearer tier than the standard one, and a request for a cheaper one may not get it. */
  function mostUsdOf(request: SizedRequest): number {
    const tiers = [undefined, stringOf(request.body.service_tier)];
    return Math.max(...tiers.map((serviceTier) => price(request.model, mostUsage(request), { serviceTier }).usd));
  }

  return {
    async reserve(request, abandoned) {
      const leastUsd = price(request.model, leastUsage(request)).usd;
      if (budget.paid.usd + leastUsd > allowanceUsd) throw ending.end("allowance");
      if (!reservation || request.protocol.work === "counts") return undefined;
      const since = Date.now();
      const cost = { leastUsd, mostUsd: mostUsdOf(request), limitUsd: allowanceUsd };
      const release = await reservation.cover(cost, abandoned, clock.pause).catch((error) => {
        gaveUp ||= Date.now() - since >= NOTABLE_WAIT_MS;
        throw error;
      });
      if (!release) throw ending.end(OUT_OF_MONEY);
      gaveUp = false;
      return release;
    },
    pay(charged) {
      budget.pay(charged);
      spent?.(budget.paid);
    },
    fault: () => (gaveUp ? GAVE_UP : undefined),
  };
}
