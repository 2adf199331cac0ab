/**
 * What the gate costs on a real agent's history. Each commit goes through `benchgate compare` against its parent, oldest
 * first and with one store, so its trials serve the next commit. The model is the scripted one.
 */
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { Command } from "commander";
import { execa } from "execa";
import { startModel, variablesFor } from "../demo/model/model.ts";
import { upTo } from "../demo/model/options.ts";
import { CLI, cleanEnvironment } from "../demo/process.ts";
import { EXIT } from "../src/cli/exit.ts";
import type { LocalOptions } from "../src/cli/local-worker.ts";
import { wholeNumber, withTrialOptions } from "../src/cli/options.ts";
import { count } from "../src/report/figures.ts";
import { openStore } from "../src/store/store.ts";
import { InputError, orInputError, PermanentError } from "../src/util/errors.ts";
import { withTempDir } from "../src/util/temp-dir.ts";
import { type BenchFolder, type FolderOptions, listCommits, prepareFolder } from "./history-folder.ts";
import { type CommitOutcome, type HistoryCommit, lineOf, readOutcome, reportTotals } from "./history-outcomes.ts";

interface Options extends FolderOptions, Pick<LocalOptions, "concurrency"> {
  ref: string;
  last: number;
  data?: string;
}

const API_KEY = "scripted";

/** npm starts a script in the package's folder, and says where it was called from. */
const userPath = (path: string): string => resolve(process.env.INIT_CWD ?? ".", path);

async function run(clone: string, policy: string, options: Options, dir: string): Promise<void> {
  const commits = await listCommits(clone, options);
  const folder = await prepareFolder(dir, { clone, policy, commits }, options);
  const store = await openStore(folder.store);
  const outcomeOf = (commit: HistoryCommit): Promise<CommitOutcome | undefined> =>
    readOutcome(store.db, folder.repository, commit);
  const finished = await Promise.all(commits.map(outcomeOf));
  // A run that goes on must not draw the mistakes that its first part drew.
  const seed = 1 + finished.filter(Boolean).length;
  const model = await orInputError("Cannot start the scripted model", () =>
    startModel({ suite: folder.suite, port: folder.port, apiKey: API_KEY, mistakeRate: options.mistakeRate, seed }),
  );
  const served = (): number => model.totals().input + model.totals().output;

  async function assess(commit: HistoryCommit): Promise<CommitOutcome> {
    const before = served();
    const complaint = await compare(folder, commit, options, variablesFor(model, API_KEY));
    const outcome = await outcomeOf(commit);
    if (!outcome) throw new PermanentError(`${commit.sha.slice(0, 8)} could not be assessed.\n${complaint}`);
    assert(outcome.liveTokens >= served() - before, "Benchgate counted fewer tokens than the model served");
    return outcome;
  }

  console.log(
    `Scripted model; ${count(commits.length, "commit")}, each against its parent, on ${count(folder.tasks, "task")}.`,
  );
  try {
    const outcomes: CommitOutcome[] = [];
    for (const [index, commit] of commits.entries()) {
      const outcome = finished[index] ?? (await assess(commit));
      console.log(lineOf(commit, outcome));
      outcomes.push(outcome);
    }
    reportTotals(outcomes);
  } finally {
    await Promise.all([model.close(), store.close()]);
  }
}

/** Gives what the command said of its result, for the case that it reached no verdict. */
async function compare(
  folder: BenchFolder,
  { sha, parent }: HistoryCommit,
  { sandbox, concurrency }: Options,
  modelVariables: Record<string, string>,
): Promise<string> {
  const flags = Object.entries({ base: parent, head: sha, policy: folder.policy, sandbox, concurrency });
  const args = flags.flatMap(([name, value]) => (value ? [`--${name}`, String(value)] : []));
  // A real agent's build may need the operator's registry or further hosts.
  const forBuilds = Object.entries(process.env).filter(([name]) => name.startsWith("BENCHGATE_BUILD_"));
  const env = {
    ...cleanEnvironment(),
    ...Object.fromEntries(forBuilds),
    ...modelVariables,
    BENCHGATE_DATA_DIR: folder.store,
  };
  const options = { cwd: folder.repository, env, extendEnv: false, reject: false };
  const { stdout, stderr } = await execa("node", [CLI, "compare", ...args], options);
  return stdout || stderr;
}

const command = withTrialOptions(new Command("npm run bench:history --"))
  .description("Assess a run of an agent's commits with the scripted model, and count the live tokens.")
  .argument("<clone>", "a clone of the agent's repository, which is only read", userPath)
  .argument("<policy>", "the policy for every commit", userPath)
  .option("--ref <ref>", "where the run of first-parent commits ends", "HEAD")
  .option("--last <n>", "how many commits to take", wholeNumber, 30)
  .option("--path <path...>", "take only the commits that touch one of these paths")
  .option("--suite <folder>", "the tasks (default: the policy's suite in the clone, or else Benchgate's own)", userPath)
  .option("--tasks <pattern...>", "run the tasks with these names, in place of the policy's `tasks`")
  .option("--mistake-rate <share>", "how often the model gets a task wrong", upTo(1), 0.1)
  .option("--data <folder>", "keep builds and trials there, so that the same command goes on from them", userPath)
  .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT.badInput))
  .parse();
const [clone, policy] = command.processedArgs;
const options = command.opts<Options>();

try {
  const runIn = (dir: string): Promise<void> => run(clone, policy, options, dir);
  await (options.data ? runIn(options.data) : withTempDir("history", runIn));
} catch (error) {
  if (!(error instanceof PermanentError)) throw error;
  console.error(error.message);
  process.exitCode = error instanceof InputError ? EXIT.badInput : EXIT.other;
}
