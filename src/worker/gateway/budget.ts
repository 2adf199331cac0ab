/**
 * A trial's caps. Calls run side by side only while the dearest that they can all turn out still fits, so concurrency
 * never adds to what a lone call can overshoot: the rest of one answer.
 */
import { addSpend, NO_SPEND, type Spend } from "../../domain/trial.ts";

/**
 * `limit` is the agent's doing. `allowance` is the money that was reserved for the trial running out, which controls
 * and calls that were cut off also draw on.
 */
export type Cap = "limit" | "allowance";

export interface TrialCaps {
  readonly paid: Spend;
  /** The cap that spending this much more would pass. A replayed call counts against the limits alone. */
  capPassed(more: Spend, live: boolean): Cap | undefined;
  /** Waits for room for a live call. Gives the function that frees the room, or the cap that leaves none. */
  reserve(least: Spend, most: Spend): Promise<Cap | (() => void)>;
  measure(used: Spend): void;
  pay(charged: Spend): void;
}

export function createBudget(limits: Spend, allowanceUsd: number): TrialCaps {
  let measured = NO_SPEND;
  let paid = NO_SPEND;
  const inFlight = new Set<Spend>();
  const waiting: (() => void)[] = [];

  function capPassed(more: Spend, live: boolean): Cap | undefined {
    if (measured.tokens + more.tokens > limits.tokens || measured.usd + more.usd > limits.usd) return "limit";
    return live && paid.usd + more.usd > allowanceUsd ? "allowance" : undefined;
  }

  return {
    get paid() {
      return paid;
    },
    capPassed,
    async reserve(least, most) {
      while (inFlight.size > 0 && capPassed([...inFlight].reduce(addSpend, most), true))
        await new Promise<void>((wake) => waiting.push(wake));
      const cap = capPassed(least, true);
      if (cap) return cap;
      const room = { ...most };
      inFlight.add(room);
      return () => {
        inFlight.delete(room);
        for (const wake of waiting.splice(0)) wake();
      };
    },
    measure(used) {
      measured = addSpend(measured, used);
    },
    pay(charged) {
      paid = addSpend(paid, charged);
    },
  };
}
