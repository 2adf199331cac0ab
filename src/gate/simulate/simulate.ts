/** Drives the live gate with no agent behind it. It sees only the trials that it asks for. */
import type { Evidence, Trial, TrialRequest } from "../../domain/evidence.ts";
import type { Budget } from "../../domain/policy/gate-rules.ts";

import { nextMove } from "../move.ts";

import type { Ruling } from "../ruling.ts";

export type SimulatedAgent = (request: TrialRequest, trials: readonly Trial[]) => Pick<Trial, "result" | "recorded">;

export type Allowance = Partial<Omit<Budget, "minutes">>;

export interface Rehearsal {
  ruling: Ruling;
  /** The stored trials, then those that were asked for. */
  trials: Trial[];
  paid: { trials: number; tokens: number; usd: number };
}

/** One assessment, with each request answered at once.  */
export function simulate(start: Omit<Evidence, "left">, answer: SimulatedAgent, budget?: Allowance): Rehearsal {
  const trials = [...start.trials];
  const paid = { trials: 0, tokens: 0, usd: 0 };
  const leftOf = (unit: keyof Allowance): number => (budget?.[unit] ?? Number.POSITIVE_INFINITY) - paid[unit];
  for (;;) {
    const left = { trials: leftOf("trials"), usd: leftOf("usd"), minutes: Number.POSITIVE_INFINITY };
    const move = nextMove({ ...start, trials, left });
    if ("ruling" in move) return { ruling: move.ruling, trials, paid };
    for (const request of move.requests) {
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
