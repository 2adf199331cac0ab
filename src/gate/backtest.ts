/** Runs the live gate many times on trials drawn from recorded ones. It sees only the trials that it asks for. */
import type { Evidence, Trial, TrialRequest } from "../domain/evidence.ts";
import type { Budget, GateRules } from "../domain/gate-rules.ts";
import type { Side, TrialResult } from "../domain/trial.ts";
import { type Move, nextMove } from "./move.ts";
import { seededRandom } from "./random.ts";
import type { Ruling } from "./ruling.ts";

export type Answer = (request: TrialRequest, trials: readonly Trial[]) => Pick<Trial, "result" | "recorded">;

export interface Rehearsal {
  ruling: Ruling;
  /** The stored trials, then those that were asked for. */
  trials: Trial[];
  paid: { trials: number; tokens: number; usd: number; minutes: number };
}

/** One assessment, with each request answered at once. Minutes are counted as if trials ran one at a time. */
export function rehearse(start: Omit<Evidence, "left">, answer: Answer, budget?: Partial<Budget>): Rehearsal {
  const trials = [...start.trials];
  const paid = { trials: 0, tokens: 0, usd: 0, minutes: 0 };
  const leftOf = (unit: keyof Budget): number => (budget?.[unit] ?? Number.POSITIVE_INFINITY) - paid[unit];
  for (;;) {
    const left = { trials: leftOf("trials"), usd: leftOf("usd"), minutes: leftOf("minutes") };
    const move: Move = nextMove({ ...start, trials, left });
    if ("ruling" in move) return { ruling: move.ruling, trials, paid };
    for (const request of move.requests) {
      const affordable = leftOf("trials") > 0 && leftOf("usd") > 0 && leftOf("minutes") > 0;
      const { result, recorded } = affordable ? answer(request, trials) : {};
      trials.push({ id: trials.length, side: request.side, task: request.task, request, result, recorded });
      if (!result) continue;
      paid.trials++;
      paid.tokens += result.paid.tokens;
      paid.usd += result.paid.usd;
    }
  }
}
