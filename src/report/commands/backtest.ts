import { type Backtest, ENOUGH_RECORDED, type SimulatedChange } from "../../gate/simulate/backtest.ts";
import { code, type Line, line, paragraph } from "../document.ts";
import { count, dollars, number, percent, tokens } from "../figures.ts";
import { toText } from "../verdict/terminal.ts";

export type WhatIf = Backtest & { change: SimulatedChange };

export interface BacktestNames {
  base: string;
  head: string;
  stored: number;
}

export function backtestText(
  recorded: Backtest,
  whatIfs: readonly WhatIf[],
  { base, head, stored }: BacktestNames,
): string {
  const cells = (label: Line, result: Backtest): Line[] => [
    label,
    ...[result.passed, result.blocked, result.inconclusive].map((runs) => [percent(runs / result.runs)]),
    [number(Math.round(result.meanTrials))],
    [result.meanTokens > 0 ? tokens(result.meanTokens) : "–"],
    [result.meanUsd > 0 ? dollars(result.meanUsd) : "–"],
    [result.meanTokens > 0 ? `${number(result.fixedDesignTokens / result.meanTokens)}x` : "–"],
  ];
  const titles = ["Passes", "Blocked", "Inconclusive", "Trials", "Tokens", "Cost", "Saving"];
  const size = `${count(recorded.runs, "assessment")} each on ${count(recorded.tasks, "task")}`;
  return toText([
    paragraph(line`${size}, against ${code(base)} with ${count(stored, "stored trial")} a task.`),
    {
      kind: "table",
      columns: [{ title: "Head" }, ...titles.map((title) => ({ title, numeric: true }))],
      rows: [cells([code(head)], recorded), ...whatIfs.map((whatIf) => cells([labelOf(whatIf.change)], whatIf))],
    },
    paragraph(
      [
        "Trials, tokens and cost are means for one assessment. The saving is against 5 fresh trials for each task and side.",
      ],
      recorded.tasksLeftOut > 0
        ? [`Left out for lack of a result on one side: ${count(recorded.tasksLeftOut, "task")}.`]
        : undefined,
      recorded.thinTasks > 0
        ? [
            `Fewer than ${ENOUGH_RECORDED} trials a side were recorded for ${count(recorded.thinTasks, "task")}. That hides their noise, so the live gate will err more and cost more than shown.`,
          ]
        : undefined,
    ),
  ]);
}

function labelOf(change: SimulatedChange): string {
  if (change.kind === "drop") return `base less ${count(change.points, "point")}`;
  return change.kind === "none" ? "base unchanged (blocks are mistakes)" : "base with one task broken";
}
