/**
 * Benchgate's own cost for a trial: 2,000 trials of an agent and a verifier that do nothing, two at a time, through
 * the whole of `compare`, beside as many promptfoo cases of an `exec:` provider. Start-up counts for both.
 *
 *   npm run bench:runner -- PATH/TO/promptfoo
 */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { CLI, cleanEnvironment } from "../demo/process.ts";
import { createLocalRepository } from "../demo/repository.ts";
import { echoSuite, policyFile, shellAgent } from "../demo/small-agents.ts";
import { holdTo, timed } from "./targets.ts";

const TASKS = 100;
const REPEATS = 10;
const TRIALS = 2 * TASKS * REPEATS;

const promptfoo = process.argv[2];
if (!promptfoo) throw new Error("Install promptfoo outside this project, and give the path of its bin.");
const dir = mkdtempSync(join(tmpdir(), "benchgate-bench-"));

async function timePromptfoo(bin: string): Promise<number> {
  const tests = Array.from({ length: TRIALS }, (_, task) => ({ vars: { task: `${task}` } }));
  writeFileSync(
    join(dir, "promptfooconfig.json"),
    JSON.stringify({ prompts: ["{{task}}"], providers: ["exec: true"], tests }),
  );
  const env = {
    PROMPTFOO_DISABLE_TELEMETRY: "1",
    PROMPTFOO_DISABLE_UPDATE: "1",
    PROMPTFOO_CONFIG_DIR: join(dir, "promptfoo"),
  };
  const flags = [
    "--config",
    "promptfooconfig.json",
    "--max-concurrency",
    "2",
    "--no-cache",
    "--no-table",
    "--no-progress-bar",
  ];
  return timed(async () => {
    const { stdout } = await execa("unshare", ["--map-root-user", "--net", bin, "eval", ...flags], { cwd: dir, env });
    if (!stdout.replaceAll(",", "").includes(`${TRIALS}`))
      throw new Error(`promptfoo did not run every case:\n${stdout}`);
  });
}

async function timeBenchgate(sandbox: string): Promise<number> {
  const repository = createLocalRepository(join(dir, sandbox), {
    ...policyFile({ agent: { path: "agent", run: "true" } }),
    ...shellAgent(),
    ...echoSuite(TASKS, "suite", { assertions: undefined, verify: "true" }),
  });
  repository.commit(shellAgent("# another build"));
  const env = { ...cleanEnvironment(), BENCHGATE_DATA_DIR: join(dir, `${sandbox}-data`) };
  const flags = [
    "--base",
    repository.first,
    "--repeats",
    `${REPEATS}`,
    "--concurrency",
    "2",
    "--sandbox",
    sandbox,
    "--json",
  ];
  return timed(async () => {
    const { stdout } = await execa(process.execPath, [CLI, "compare", ...flags], {
      cwd: repository.dir,
      env,
      extendEnv: false,
    });
    if (JSON.parse(stdout).trials.run !== TRIALS) throw new Error(`Benchgate did not run every trial:\n${stdout}`);
  });
}

try {
  const theirs = await timePromptfoo(promptfoo);
  console.log(`promptfoo: ${(theirs / TRIALS).toFixed(1)} ms a case`);
  for (const [sandbox, atMost] of [
    ["none", 0.5],
    ["bubblewrap", 2],
  ] as const) {
    const ours = await timeBenchgate(sandbox);
    holdTo(
      `--sandbox ${sandbox}, ${(ours / TRIALS).toFixed(1)} ms a trial, over promptfoo's time`,
      ours / theirs,
      { atMost },
      "x",
    );
  }
} finally {
  rmSync(dir, { recursive: true, force: true });
}
