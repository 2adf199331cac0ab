import { resolve } from "node:path";
import type { Command } from "commander";
import type { Assessment } from "../domain/assessment.ts";
import { InputError } from "../domain/problem.ts";
import { count } from "../report/figures.ts";
import { findCheckout } from "../services/git/working-tree.ts";
import { writeAssessment } from "../services/report-file.ts";
import { latestAssessment, readAssessment } from "../services/store/assessments.ts";
import { openStore, type Store } from "../services/store/store.ts";
import { settingsFrom } from "./settings.ts";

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

async function reportAssessment(file: string, ids: string[], task?: string): Promise<number> {
  const store = await openStore(settingsFrom(process.env).BENCHGATE_DATA_DIR);
  try {
    return await writeAssessment(file, store, await assessmentOf(store, ids), task);
  } finally {
    await store.close();
  }
}

async function assessmentOf({ db, dir }: Store, [id, ...more]: string[]): Promise<Assessment> {
  if (id === undefined) {
    const latest = await latestAssessment(db, { repository: (await findCheckout(process.cwd())).repository });
    if (latest) return latest;
    throw new InputError(
      `${dir} holds no assessment of this repository. Run \`benchgate compare\` first, or give an assessment's id.`,
    );
  }
  const named = more.length === 0 && (await readAssessment(db, id));
  if (named) return named;
  throw new InputError(
    `"${[id, ...more].join(" ")}" is not the id of an assessment in ${dir}. For trials files, add --base and --head.`,
  );
}
