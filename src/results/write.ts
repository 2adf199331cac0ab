/** Writes a trials file, as CSV or JSON Lines. */
import Papa from "papaparse";
import { unitScore } from "../domain/score.ts";
import type { RecordedTrial } from "../domain/trial.ts";
import { ERROR_PREFIX, FORMULA, MEASURE_COLUMNS, OPTIONAL_COLUMNS } from "./row.ts";

export interface ExportedTrial extends RecordedTrial {
  trial?: number;
  /** For an error, it is written with the prefix that marks errors. */
  failureMode?: string;
  /** What kind of record this is, if it is not an independent trial. */
  excludedAs?: string;
}

const COLUMNS = ["agent", "task", "trial", "passed", ...OPTIONAL_COLUMNS, "score"];

function cellsOf({ agent, task, trial, outcome, score, measures, failureMode, excludedAs }: ExportedTrial): unknown[] {
  const unmarked = outcome === "error" && !failureMode?.startsWith(ERROR_PREFIX);
  const mode = unmarked ? `${ERROR_PREFIX}${failureMode ?? "error"}` : failureMode;
  const figures = Object.values(MEASURE_COLUMNS).map((measure) => measures[measure]);
  return [agent, task, trial, Number(outcome === "passed"), ...figures, mode, excludedAs, unitScore(score)];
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
