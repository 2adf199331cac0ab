/**
 * A trial's caps. Calls run side by side only while the dearest that they can all turn out still fits, so concurrency
 * never adds to what a lone call can overshoot: the rest of one answer.
 */
import type { Spend } from "../../domain/trial.ts";

/** `limit` is the agent's doing; `allowance` is the assessment's or the day's money running out. */
export type Cap = "limit" | "allowance";

export interface Budget {
  readonly paid: Spend;
  /** The cap that spending this much more would pass. A replayed call counts against the limits alone. */
  capPassed(more: Spend, live: boolean): Cap | undefined;
  /** Waits for room for a live call. Gives the function that frees the room, or the cap that leaves none. */
  reserve(least: Spend, most: Spend): Promise<Cap | (() => void)>;
  charge(measured: Spend, paid?: Spend): void;
}

const NOTHING: Spend = { tokens: 0, usd: 0 };

export function createBudget(limits: Spend, allowanceUsd: number): Budget {
  let measured = NOTHING;
  let paid = NOTHING;
  const inFlight = new Set<Spend>();
  const waiting: (() => void)[] = [];

  function capPassed(more: Spend, live: boolean): Cap | undefined {
    if (measured.tokens + more.tokens > limits.tokens || measured.usd + more.usd > limits.usd) return "limit";
    if (!live || paid.usd + more.usd <= allowanceUsd) return undefined;
    return allowanceUsd < limits.usd ? "allowance" : "limit";
  }

  return {
    get paid() {
      return paid;
    },
    capPassed,
    async reserve(least, most) {
      while (inFlight.size > 0 && capPassed([...inFlight].reduce(plus, most), true))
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
    charge(moreMeasured, morePaid = NOTHING) {
      measured = plus(measured, moreMeasured);
      paid = plus(paid, morePaid);
    },
  };
}

function plus(a: Spend, b: Spend): Spend {
  return { tokens: a.tokens + b.tokens, usd: a.usd + b.usd };
}
