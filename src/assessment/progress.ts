/** Adds up what an assessment's targets have run and spent so far. */

import type { Spend, TrialResult } from "../domain/trial.ts";
import { addSpend, NO_SPEND } from "../domain/trial.ts";
import type { Outlook, PassRate, Tally } from "../domain/verdict.ts";
import { addEstimates } from "../gate/estimate.ts";
import { sumOf } from "../stats/numbers.ts";
import type { TrialRecord } from "../store/trials.ts";
import { isGradedRecord } from "../store/trials.ts";

/** What one target reports while it is compared. */
export interface TargetProgress {
  trials: Tally["trials"];
  judgeSpend?: Spend;
  saved?: Spend;
  outlook?: Outlook;
}

/** A trial that another assessment launched counts as stored, even one of the same comparison. */
export function tallyOfTrials(assessment: string, all: readonly TrialRecord[]): TargetProgress {
  const own = all.flatMap((trial) => (trial.assessment === assessment && trial.finished?.result) || []);
  const stored = all.filter((trial) => trial.assessment !== assessment && isGradedRecord(trial)).length;
  return {
    trials: { run: own.length, stored, errors: own.filter(({ outcome }) => outcome === "error").length },
    judgeSpend: total(own.map(({ judgePaid }) => judgePaid)),
    saved: total(own.filter(({ replayed }) => replayed?.calls).map(savedByReplay)),
  };
}

function savedByReplay({ measures: { tokens = 0, costUsd = 0 }, paid }: TrialResult): Spend {
  return { tokens: Math.max(0, tokens - paid.tokens), usd: Math.max(0, costUsd - paid.usd) };
}

function total(spends: (Spend | undefined)[]): Spend {
  return spends.reduce<Spend>(addSpend, NO_SPEND);
}

/** `charged` is all that the assessment was charged, its judge's spend included. */
export function tallyOf(targets: TargetProgress[], charged: Spend): Tally {
  const count = (key: keyof Tally["trials"]): number => sumOf(targets, ({ trials }) => trials[key]);
  const judgeSpend = total(targets.map((target) => target.judgeSpend));
  const saved = total(targets.map((target) => target.saved));
  return {
    trials: { run: count("run"), stored: count("stored"), errors: count("errors") },
    spend: { tokens: charged.tokens - judgeSpend.tokens, usd: Math.max(0, charged.usd - judgeSpend.usd) },
    ...(judgeSpend.tokens > 0 && { judgeSpend }),
    ...(saved.tokens > 0 && { saved }),
  };
}

/** The estimates added up, beside the worst of the targets' pass rates and mean scores. */
export function jointOutlook(targets: TargetProgress[]): Outlook | undefined {
  const outlooks = targets.flatMap(({ outlook }) => outlook ?? []);
  if (outlooks.length <= 1) return outlooks[0];
  const worst = (figure: "passRate" | "score"): PassRate | undefined =>
    outlooks.flatMap((outlook) => outlook[figure] ?? []).sort((a, b) => a.change - b.change)[0];
  return {
    passRate: worst("passRate"),
    score: worst("score"),
    estimate: addEstimates(outlooks.map(({ estimate }) => estimate)),
    withinBudget: outlooks.every(({ withinBudget }) => withinBudget),
  };
}
