import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { InputError, messageOf } from "../domain/problem.ts";
import { type ExportedTrial, trialsCsv, trialsJsonLines } from "../formats/trials/write.ts";
import { type TrialOfTarget, trialsOfAssessment } from "../services/store/trials.ts";
import { withAssessment } from "./stored.ts";

export function register(program: Command): void {
  program
    .command("export")
    .description("write an assessment's trials as a trials file, for judge and backtest")
    .argument("[assessment]", "an assessment's id (default: this repository's latest)")
    .option("--out <file>", "where to write it (default: standard output)")
    .option("--jsonl", "write JSON Lines, as for a file whose name ends in .jsonl (default: CSV)")
    .action(async (id: string | undefined, { out, jsonl }: { out?: string; jsonl?: boolean }) => {
      const rows = rowsOf(await withAssessment(id, ({ db }, assessment) => trialsOfAssessment(db, assessment.id)));
      const lines = jsonl || /\.jsonl$/i.test(out ?? "") ? trialsJsonLines(rows) : trialsCsv(rows);
      await pipeline(lines, out ? createWriteStream(out) : process.stdout).catch((error) => {
        if (error.code !== "EPIPE") throw new InputError(`Cannot write ${out ?? "the trials"}: ${messageOf(error)}`);
      });
    });
}

/** The agents are named `base` and `head`, after their target where there are several. */
function rowsOf(trials: TrialOfTarget[]): ExportedTrial[] {
  const several = new Set(trials.map(({ target }) => target)).size > 1;
  return trials.flatMap(({ id, target, side, task, finished }) => {
    if (!finished) return [];
    const { outcome, measures, fault, ending } = finished.result;
    const failureMode = fault?.kind ?? (ending === "exited" ? undefined : ending);
    return [{ agent: several ? `${target}/${side}` : side, task, trial: id, outcome, measures, failureMode }];
  });
}
