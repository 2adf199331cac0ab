/** What `benchgate backtest` prints. */
import { type Backtest, ENOUGH_RECORDED, type SimulatedChange } from "../../gate/simulate/backtest.ts";
import { code, line, numeric, paragraph, type Span, table } from "../document.ts";
import { count, dollars, number, percent, seconds, tokens } from "../figures.ts";
import { toText } from "../verdict/terminal.ts";

export type WhatIf = Backtest & { change: SimulatedChange };

export function backtestText(
  recorded: Backtest,
  whatIfs: readonly WhatIf[],
  { base, head, stored, merged, slots }: { base: string; head: string; stored: number; merged: number; slots?: number },
): string {
  const { runs, tasks, tasksLeftOut, thinTasks, tolerance } = recorded;
  const size = `${count(runs, "assessment")} each on ${count(tasks, "task")}`;
  const columns = ["Head", ...numeric("Passes", "Blocked", "Inconclusive", "Trials", "Tokens", "Cost", "Saving")];
  if (recorded.meanMinutes) columns.push(...numeric("Time"));
  const history = merged > 0 ? `, after ${count(merged, "merged PR")}` : "";
  return toText([
    paragraph(
      line`${size}, against ${code(base)} with ${count(stored, "stored trial")} a task${history}. The tolerance is ${count(tolerance, "point")}.`,
    ),
    table(columns, [rowOf(code(head), recorded), ...whatIfs.map((whatIf) => rowOf(labelOf(whatIf.change), whatIf))]),
    paragraph(
      "Trials, tokens and cost are means for one assessment. The saving is against 5 fresh trials for each task and side.",
      slots !== undefined &&
        (recorded.meanMinutes
          ? `The time is the mean to a verdict with ${count(slots, "trial")} at once.`
          : "No time is given, since no trial has a duration_s."),
      tasksLeftOut > 0 && `Left out for lack of a result on one side: ${count(tasksLeftOut, "task")}.`,
      thinTasks > 0 &&
        `Fewer than ${ENOUGH_RECORDED} trials a side were recorded for ${count(thinTasks, "task")}. That hides their noise, so the live gate will err more and cost more than shown.`,
    ),
  ]);
}

function rowOf(label: Span, result: Backtest): Span[] {
  return [
    label,
    ...[result.passed, result.blocked, result.inconclusive].map((runs) => percent(runs / result.runs)),
    number(Math.round(result.meanTrials)),
    result.meanTokens > 0 ? tokens(result.meanTokens) : "–",
    result.meanUsd > 0 ? dollars(result.meanUsd) : "–",
    result.meanTokens > 0 ? `${number(result.fixedDesignTokens / result.meanTokens)}x` : "–",
    ...(result.meanMinutes === undefined ? [] : [seconds(60 * result.meanMinutes)]),
  ];
}

function labelOf(change: SimulatedChange): string {
  if (change.kind === "drop") return `base less ${count(change.points, "point")}`;
  return change.kind === "none" ? "base unchanged (blocks are mistakes)" : "base with one task broken";
}
