/** The suite's pass rate under each setting, through `benchgate experiment`. The scripted model makes no mistakes. */
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { startModel } from "../demo/model/model.ts";
import { CLI, cleanEnvironment } from "../demo/process.ts";
import { createLocalRepository } from "../demo/repository.ts";
import { policyFile } from "../demo/small-agents.ts";
import type { Experiment } from "../src/domain/experiment.ts";
import { sumOf } from "../src/stats/numbers.ts";

const PROJECT = join(import.meta.dirname, "..");

/** `runs` are the agent's flags, by label. `catalogues` is packed with the agent. Returns pass rates by label. */
export async function passRates(
  root: string,
  catalogues: string,
  runs: Map<string, string>,
  taskCount: number,
): Promise<Map<string, number>> {
  const manifest = { name: "eval-agent", version: "0.0.0", type: "module", bin: { "eval-agent": "dist/cli.js" } };
  const repository = createLocalRepository(join(root, "repository"), {
    "agent/package.json": JSON.stringify(manifest),
  });
  const all = readdirSync(join(PROJECT, "suite"), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  const tasks = all.filter((_, at) => (at * taskCount) % all.length < taskCount);
  for (const { name } of tasks)
    cpSync(join(PROJECT, "suite", name), join(repository.dir, "suite", name), { recursive: true });
  cpSync(join(PROJECT, "eval-agent/dist"), join(repository.dir, "agent/dist"), { recursive: true });
  cpSync(catalogues, join(repository.dir, "agent/catalogues"), { recursive: true });
  const [control = "", ...commits] = [...runs.values()].map((flags) =>
    repository.commit(
      policyFile({
        agent: { path: "agent", protocol: "acp", run: `eval-agent acp --subagent-model gpt-5.4-mini ${flags}` },
        model: "openai/gpt-5.5",
        access: { models: ["openai/gpt-5.4-mini"] },
        budget: { usd: 10_000 },
      }),
    ),
  );
  const model = await startModel({ suite: join(repository.dir, "suite"), apiKey: "scripted", mistakeRate: 0 });
  try {
    const env = {
      ...cleanEnvironment(),
      BENCHGATE_DATA_DIR: join(root, "data"),
      OPENAI_BASE_URL: `${model.url}/v1`,
      OPENAI_API_KEY: "scripted",
    };
    const flags = ["--control", control, "--commits", commits.join(), "--repeats", "1", "--concurrency", "2", "--json"];
    const { stdout } = await execa(process.execPath, [CLI, "experiment", ...flags], {
      cwd: repository.dir,
      env,
      extendEnv: false,
      stderr: "inherit",
    });
    const experiment: Experiment = JSON.parse(stdout);
    console.log(`The pass rates are of ${experiment.tasks} of the suite's ${all.length} tasks.`);
    const errors = sumOf(experiment.arms, (arm) => arm.errors);
    console.log(`${sumOf(experiment.arms, (arm) => arm.trials)} trials ran, and ${errors} ended in an error.`);
    return new Map([...runs.keys()].map((label, at) => [label, experiment.arms[at]?.standing?.passRate ?? Number.NaN]));
  } finally {
    await model.close();
  }
}
