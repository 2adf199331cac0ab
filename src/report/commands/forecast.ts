/** What `benchgate compare --estimate` prints. */
import type { Forecast } from "../../domain/verdict.ts";
import { blocksOf, code, type Line, line, paragraph } from "../document.ts";
import { count, estimate } from "../figures.ts";
import { budgetSentence } from "../verdict/progress.ts";
import { toText } from "../verdict/terminal.ts";

const BASES: Record<Forecast["basis"], Line> = {
  history: ["These figures come from stored trials under the same conditions."],
  repository: [
    "No stored trial counts for this comparison, so a trial's cost and time are this repository's usual ones.",
  ],
  limits: line`No trial has been measured, so a trial's cost and time are guesses from its limits, and may be far off. ${code("benchgate baseline")} measures them.`,
};

export function forecastText(forecast: Forecast): string {
  const { ifReplayed, basis, slots, budget, withinBudget } = forecast;
  if (forecast.estimate.trials === 0) return "A verdict needs no new trial, and costs nothing.";
  const isFree = !ifReplayed?.usd && !ifReplayed?.tokens;
  const tooSmall = line`That is too small. Raise ${code("budget")} or ${code("gate.tolerance")} in the policy.`;
  return toText(
    blocksOf(
      paragraph(`A harmless change should take ${estimate(forecast.estimate)}, with ${count(slots, "trial")} at once.`),
      ifReplayed &&
        paragraph(
          `If it changes no model call, replay makes that ${estimate(ifReplayed)}${isFree ? ", with almost nothing to pay" : ""}.`,
        ),
      paragraph(BASES[basis]),
      paragraph(budgetSentence(budget), withinBudget ? undefined : tooSmall),
    ),
  );
}
