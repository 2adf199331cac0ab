import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import type { TrialResult } from "../../domain/trial.ts";
import { type ExportedTrial, trialsCsv, trialsJsonLines } from "../../results/write.ts";
import type { TrialRecord } from "../../store/trials.ts";
import { type TrialOfTarget, trialsOfAssessment } from "../../store/trials.ts";
import { InputError, messageOf } from "../../util/errors.ts";
import { withAssessment } from "../stored.ts";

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
export function rowsOf(trials: TrialOfTarget[]): ExportedTrial[] {
  const several = new Set(trials.map(({ target }) => target)).size > 1;
  // The gate stops counting base's stored trials once it runs base afresh in their place.
  const rerun = new Set(
    trials.flatMap(({ target, stored, request }) => (!stored && request.course?.storedAside ? target : [])),
  );
  return trials.flatMap(({ id, target, side, task, stored, contender, request, finished }) => {
    if (!finished) return [];
    const { outcome, score, measures, fault, ending } = finished.result;
    const failureMode = fault?.kind ?? (ending === "exited" ? undefined : ending);
    const agent = several ? `${target}/${side}` : side;
    const isSetAside = stored && side === "base" && rerun.has(target);
    const excludedAs = exclusionOf(contender, request, finished.result) ?? (isSetAside ? "set-aside" : undefined);
    return [{ agent, task, trial: id, outcome, score, measures, failureMode, excludedAs }];
  });
}

/** A replay shares its start with another trial. A recheck was chosen for how other trials went, and no round took one that is still ahead. */
function exclusionOf(contender: string, request: TrialRecord["request"], result: TrialResult): string | undefined {
  if (result.replayed?.calls || (contender === "base" && request.replay)) return "replay";
  return request.purpose === "recording" ? undefined : request.purpose;
}
