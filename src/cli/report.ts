import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { InputError } from "../domain/problem.ts";
import { count } from "../report/figures.ts";
import { writeAssessment } from "../services/report-file.ts";
import { withAssessment } from "./stored.ts";

interface Options {
  out: string;
  task?: string;
  json?: boolean;
}

export function register(program: Command): void {
  program
    .command("report")
    .description("write an assessment, or a verdict on recorded trials, as one HTML file")
    .argument("[source...]", "an assessment's id (default: this repository's latest), or trials files")
    .option("--out <file>", "where to write it", "benchgate-report.html")
    .option("--task <name>", "pack this task's transcripts before any others")
    .option("--json", "print one JSON object")
    .action(report);
}

async function report(sources: string[], options: Options): Promise<void> {
  const file = resolve(options.out);
  const leftOut = await reportAssessment(file, sources, options.task);
  if (leftOut > 0)
    console.error(
      `The file had no room for the transcripts of ${count(leftOut, "trial")}. --task puts one task's first.`,
    );
  console.log(options.json ? JSON.stringify({ file, leftOut }) : file);
}

function reportAssessment(file: string, [id, ...more]: string[], task?: string): Promise<number> {
  if (more.length > 0 || (id && existsSync(id)))
    throw new InputError("For trials files, name the two sides with --base and --head.");
  return withAssessment(id, (store, assessment) => writeAssessment(file, store, assessment, task));
}
