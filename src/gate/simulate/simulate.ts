/** Drives the live gate with no agent behind it. It sees only the trials that it asks for. */
import type { Evidence, Trial, TrialRequest } from "../../domain/evidence.ts";
import type { Budget } from "../../domain/policy/gate-rules.ts";
import type { Ruling } from "../ruling.ts";
import { nextStep } from "../step.ts";

export type SimulatedAgent = (request: TrialRequest, trials: readonly Trial[]) => Pick<Trial, "result" | "recorded">;

export type SimulatedBudget = Partial<Omit<Budget, "minutes">>;

export interface Simulated {
  ruling: Ruling;
  /** The stored trials, then those that were asked for. */
  trials: Trial[];
  paid: { trials: number; tokens: number; usd: number };
}

/** One assessment, with each request answered at once. */
export function simulate(start: Omit<Evidence, "left">, answer: SimulatedAgent, budget?: SimulatedBudget): Simulated {
  const trials = [...start.trials];
  const paid = { trials: 0, tokens: 0, usd: 0 };
  const leftOf = (unit: keyof SimulatedBudget): number => (budget?.[unit] ?? Number.POSITIVE_INFINITY) - paid[unit];
  for (;;) {
    const left = { trials: leftOf("trials"), usd: leftOf("usd"), minutes: Number.POSITIVE_INFINITY };
    const step = nextStep({ ...start, trials, left });
    if ("ruling" in step) return { ruling: step.ruling, trials, paid };
    for (const request of step.requests) {
      const affordable = leftOf("trials") > 0 && leftOf("usd") > 0;
      const { result, recorded } = affordable ? answer(request, trials) : {};
      trials.push({ id: trials.length, side: request.side, task: request.task, request, result, recorded });
      if (!result) continue;
      paid.trials++;
      paid.tokens += result.paid.tokens;
      paid.usd += result.paid.usd;
    }
  }
}
