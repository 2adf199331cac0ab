/** Why a trial must end before its agent is done. */
import type { Fault, Spend } from "../../domain/trial.ts";
import type { Overrun } from "./budget.ts";
import { Refusal } from "./refusal.ts";

/** Why the agent must be stopped: its time or tokens ran out, or the report will hold a fault. */
export type Stop = "timeout" | "tokens" | "fault";
export interface TrialEnding {
  stopped: Promise<Stop>;
  timeOut(): void;
  /** Ends the trial, and returns the refusal to throw to the agent. */
  end(cause: Overrun | Fault, limitMessage?: string): Refusal;
  throwIfEnded(): void;
  hasEnded(): boolean;
  fault(): Fault | undefined;
}

export const OUT_OF_MONEY: Fault = { kind: "allowance", message: "The money left for this trial ran out." };

export function createEnding(limits: Spend, allowanceUsd: number): TrialEnding {
  const overLimit = `It would take this trial past a limit: limits.tokens is ${limits.tokens} and limits.usd is ${limits.usd}.`;
  // With a full allowance the agent's own calls reach `limits.usd` first, so then the money went on failed calls.
  const outOfMoney: Fault =
    allowanceUsd < limits.usd
      ? OUT_OF_MONEY
      : { kind: "provider", message: "Calls that failed or were cut off used up the money for this trial." };
  /** The first cause stands, so that an agent which has reached a limit cannot go on to raise a fault. */
  let first: { message: string; fault?: Fault } | undefined;
  let stop: (reason: Stop) => void;

  return {
    stopped: new Promise<Stop>((resolve) => {
      stop = resolve;
    }),
    timeOut: (): void => stop("timeout"),
    end(cause: Overrun | Fault, limitMessage = overLimit): Refusal {
      if (cause === "limit") first ??= { message: limitMessage };
      else first ??= { message: "Benchgate has ended this trial.", fault: cause === "allowance" ? outOfMoney : cause };
      stop(first.fault ? "fault" : "tokens");
      return new Refusal(402, first.message);
    },
    throwIfEnded(): void {
      if (first) throw new Refusal(402, first.message);
    },
    hasEnded: (): boolean => first !== undefined,
    fault: (): Fault | undefined => first?.fault,
  };
}
