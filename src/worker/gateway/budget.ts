/**
 * What a trial may still spend. Calls run side by side only while they would all fit even at their most expensive, so
 * many calls at once pass a limit by no more than a single call can: the rest of one answer.
 */
import { addSpend, NO_SPEND, type Spend } from "../../domain/trial.ts";

/**
 * Passing a `limit` of the policy is the agent's doing. The `allowance` is the most that the trial can be given,
 * which also pays for controls and for calls that were cut off.
 */
export type Overrun = "limit" | "allowance";
export interface TrialBudget {
  readonly paid: Spend;
  /** What spending this much more would overrun. A replayed call is free, so it counts only against the limits. */
  overrunBy(more: Spend, live: boolean): Overrun | undefined;
  /** Waits for room for a live call. Returns the function that frees the room, or why there is none. */
  reserve(least: Spend, most: Spend): Promise<Overrun | (() => void)>;
  measure(used: Spend): void;
  pay(charged: Spend): void;
}

export function createBudget(limits: Spend, allowanceUsd: number): TrialBudget {
  let measured = NO_SPEND;
  let paid = NO_SPEND;
  const reserved = new Set<Spend>();
  const waiting: (() => void)[] = [];

  function overrunBy(more: Spend, live: boolean): Overrun | undefined {
    if (measured.tokens + more.tokens > limits.tokens || measured.usd + more.usd > limits.usd) return "limit";
    return live && paid.usd + more.usd > allowanceUsd ? "allowance" : undefined;
  }

  return {
    get paid() {
      return paid;
    },
    overrunBy,
    async reserve(least: Spend, most: Spend): Promise<Overrun | (() => void)> {
      while (reserved.size > 0 && overrunBy([...reserved].reduce(addSpend, most), true))
        await new Promise<void>((wake) => waiting.push(wake));
      const overrun = overrunBy(least, true);
      if (overrun) return overrun;
      const room = { ...most };
      reserved.add(room);
      return () => {
        reserved.delete(room);
        for (const wake of waiting.splice(0)) wake();
      };
    },
    measure(used: Spend): void {
      measured = addSpend(measured, used);
    },
    pay(charged: Spend): void {
      paid = addSpend(paid, charged);
    },
  };
}
