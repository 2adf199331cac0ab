/** Adds up what an assessment's targets have run and spent so far. */

import type { Spend, TrialResult } from "../domain/trial.ts";
import { addSpend, NO_SPEND } from "../domain/trial.ts";
import type { Outlook, Tally } from "../domain/verdict.ts";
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

/** The estimates added up, beside the pass rate of the target that looks worst. */
export function jointOutlook(targets: TargetProgress[]): Outlook | undefined {
  const outlooks = targets.flatMap(({ outlook }) => outlook ?? []);
  if (outlooks.length <= 1) return outlooks[0];
  const sum = (key: keyof Outlook["estimate"]): number => sumOf(outlooks, ({ estimate }) => estimate[key] ?? 0);
  const [passRate] = outlooks.flatMap(({ passRate }) => passRate ?? []).sort((a, b) => a.change - b.change);
  return {
    passRate,
    estimate: { trials: sum("trials"), tokens: sum("tokens") || undefined, usd: sum("usd") || undefined },
    withinBudget: outlooks.every(({ withinBudget }) => withinBudget),
  };
}
