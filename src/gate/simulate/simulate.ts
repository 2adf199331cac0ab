/** Drives the live gate with no agent behind it. It sees only the trials that it asks for. */
import type { Evidence, GateState, Trial, TrialRequest } from "../../domain/evidence.ts";
import type { Budget } from "../../domain/policy/gate-rules.ts";
import type { Ruling } from "../ruling.ts";
import { nextStep } from "../step.ts";

export type SimulatedAgent = (request: TrialRequest, trials: readonly Trial[]) => Pick<Trial, "result" | "recorded">;

export type SimulatedBudget = Partial<Omit<Budget, "minutes">>;

export interface Simulated {
  ruling: Ruling;
  state: GateState;
  /** The stored trials, then those that were asked for. One that was still in flight at the verdict has no result. */
  trials: Trial[];
  /** A trial is charged in full when it starts. */
  paid: { trials: number; tokens: number; usd: number };
  minutes: number;
}

/** The gate is asked again once the trials in flight have fallen to this share. A live one is asked after each. */
const ASKS_AT = 0.7;

/**
 * One assessment. With `slots`, that many trials run at once, in the order of their requests, and each takes its
 * duration. Without, every request is answered at once.
 */
export function simulate(start: Omit<Evidence, "left">, answer: SimulatedAgent, budget?: SimulatedBudget): Simulated {
  const { slots = Number.POSITIVE_INFINITY } = start;
  const trials = [...start.trials];
  const paid = { trials: 0, tokens: 0, usd: 0 };
  const leftOf = (unit: keyof SimulatedBudget): number => (budget?.[unit] ?? Number.POSITIVE_INFINITY) - paid[unit];
  const queued: Trial[] = [];
  /** The one that ends first comes last. */
  const running: { trial: Trial; ending: Pick<Trial, "result" | "recorded">; atS: number }[] = [];
  let nowS = 0;

  function fillSlots(): void {
    const starting = queued.splice(0, slots - running.length);
    for (const trial of starting) {
      if (!trial.request || leftOf("trials") <= 0 || leftOf("usd") <= 0) continue;
      const ending = answer(trial.request, trials);
      paid.trials++;
      paid.tokens += ending.result?.paid.tokens ?? 0;
      paid.usd += ending.result?.paid.usd ?? 0;
      if (start.slots) running.push({ trial, ending, atS: nowS + (ending.result?.measures.durationS ?? 0) });
      else Object.assign(trial, ending);
    }
    if (starting.length > 0) running.sort((a, b) => b.atS - a.atS);
  }

  for (;;) {
    // Trials in flight have their money already, so the budget has run out only once they have ended.
    const limits = { trials: leftOf("trials"), usd: leftOf("usd"), minutes: Number.POSITIVE_INFINITY };
    const isLimited = budget?.trials !== undefined || budget?.usd !== undefined;
    const step = nextStep({ ...start, trials, left: isLimited && running.length === 0 ? limits : undefined });
    if ("ruling" in step) return { ruling: step.ruling, state: step.state, trials, paid, minutes: nowS / 60 };
    for (const request of step.requests) {
      const adopted = trials[request.adopts ?? -1];
      if (adopted) adopted.request = request;
      else {
        const trial = { id: trials.length, side: request.side, task: request.task, request, result: undefined };
        trials.push(trial);
        queued.push(trial);
      }
    }
    fillSlots();
    if (step.requests.some(({ adopts }) => adopts !== undefined)) continue;

    const asksAt = ASKS_AT * (queued.length + running.length);
    const isAwaited = ({ request }: Trial): boolean => request?.purpose !== "ahead";
    let awaited = queued.filter(isAwaited).length + running.filter(({ trial }) => isAwaited(trial)).length;
    for (let next = running.pop(); next; next = running.pop()) {
      nowS = next.atS;
      Object.assign(next.trial, next.ending);
      fillSlots();
      if ((isAwaited(next.trial) && --awaited === 0) || queued.length + running.length <= asksAt) break;
    }
  }
}
