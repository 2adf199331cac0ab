import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { Command } from "commander";
import type { Verdict } from "../../domain/verdict.ts";
import { count } from "../../report/figures.ts";
import { judgedView } from "../../report/page-data/page.ts";
import { verdictJson } from "../../report/verdict/json.ts";
import { InputError } from "../../util/errors.ts";
import { exitCodeOf } from "../exit.ts";
import { withReadingOptions } from "../recorded.ts";
import { writeAssessment, writePage } from "../report-file.ts";
import { withAssessment } from "../stored.ts";
import { type JudgeOptions, judgeFiles, withRuleOptions } from "./judge.ts";

interface Options extends Partial<JudgeOptions> {
  out: string;
  task?: string;
  json?: boolean;
}

export function register(program: Command): void {
  const command = program
    .command("report")
    .description("write an assessment, or a verdict on recorded trials, as one HTML file")
    .argument("[source...]", "an assessment's id (default: this repository's latest), or trials files")
    .option("--out <file>", "where to write it", "benchgate-report.html")
    .option("--task <name>", "pack this task's transcripts before any others")
    .option("--base <name>", "in trials files, the side to compare against")
    .option("--head <name>", "in trials files, the side to judge");
  withRuleOptions(withReadingOptions(command)).option("--json", "print one JSON object").action(report);
}

async function report(sources: string[], { out, task, json, ...judging }: Options): Promise<void> {
  const file = resolve(out);
  if (sources.some((source) => resolve(source) === file))
    throw new InputError(`--out would overwrite ${out}, which is being read.`);
  const [id] = sources;
  const recorded = Object.keys(judging).length > 0 || sources.length > 1 || existsSync(id ?? "");
  if (recorded) {
    const { verdict, headline } = verdictJson(await reportRecorded(file, sources, judging), "judge");
    if (!json) console.error(headline);
    console.log(json ? JSON.stringify({ file, leftOut: 0, verdict, headline }) : file);
    process.exitCode = exitCodeOf(verdict);
    return;
  }
  const leftOut = await withAssessment(id, (store, assessment) => writeAssessment(file, store, assessment, task));
  if (leftOut > 0)
    console.error(
      `The file had no room for the transcripts of ${count(leftOut, "trial")}. --task puts one task's first.`,
    );
  console.log(json ? JSON.stringify({ file, leftOut }) : file);
}

async function reportRecorded(
  file: string,
  sources: string[],
  { base, head, ...rules }: Partial<JudgeOptions>,
): Promise<Verdict> {
  if (sources.length === 0 || base === undefined || head === undefined)
    throw new InputError(
      "For recorded trials, give the files, --base and --head. A stored assessment takes only its id.",
    );
  const { verdict, trials } = await judgeFiles(sources, { base, head, ...rules });
  const names = sources.slice(0, 3).map((source) => basename(source));
  await writePage(file, {
    title: names.join(", "),
    links: [],
    assessment: judgedView(verdict, trials, { base, head }),
  });
  return verdict;
}
