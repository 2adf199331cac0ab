import Papa from "papaparse";
import type { RecordedTrial } from "../../domain/trial.ts";
import { ERROR_PREFIX, FORMULA, MEASURE_COLUMNS } from "./row.ts";

/** An error's `failureMode` gains the prefix that marks it as one. */
export type ExportedTrial = RecordedTrial & { trial?: number; failureMode?: string };

const COLUMNS = ["agent", "task", "trial", "passed", ...Object.keys(MEASURE_COLUMNS), "failure_mode"];

function cellsOf({ agent, task, trial, outcome, measures, failureMode }: ExportedTrial): unknown[] {
  const unmarked = outcome === "error" && !failureMode?.startsWith(ERROR_PREFIX);
  const mode = unmarked ? `${ERROR_PREFIX}${failureMode ?? "error"}` : failureMode;
  const figures = Object.values(MEASURE_COLUMNS).map((measure) => measures[measure]);
  return [agent, task, trial, Number(outcome === "passed"), ...figures, mode];
}

/** The lines of a trials file. Text that a spreadsheet would run gains an apostrophe, which the reader takes off. */
export function* trialsCsv(trials: Iterable<ExportedTrial>): Generator<string> {
  yield `${COLUMNS.join(",")}\n`;
  for (const trial of trials) yield `${Papa.unparse([cellsOf(trial)], { escapeFormulae: FORMULA })}\n`;
}

export function* trialsJsonLines(trials: Iterable<ExportedTrial>): Generator<string> {
  for (const trial of trials)
    yield `${JSON.stringify(Object.fromEntries(cellsOf(trial).map((cell, index) => [COLUMNS[index], cell])))}\n`;
}
