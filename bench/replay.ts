/**
 * Live tokens to a verdict with replay on and off, from `benchgate compare` and the scripted model. Each run makes a
 * suite and stores base trials, and every assessment starts from its own copy of that store.
 */
import assert from "node:assert/strict";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { buildSync } from "esbuild";
import { execa } from "execa";
import { loadKnownTasks } from "../demo/model/player/known-tasks.ts";
import { suiteScript } from "../demo/model/player/script.ts";
import { startProvider } from "../demo/model/provider/provider.ts";
import { CLI, cleanEnvironment } from "../demo/process.ts";
import { createLocalRepository } from "../demo/repository.ts";
import { policyFile } from "../demo/small-agents.ts";
import { sumOf } from "../src/stats/numbers.ts";
import { seededRandom } from "../src/stats/random.ts";
import type { Variant } from "./replay-agent.ts";
import { makeSuite } from "./replay-suite.ts";
import { holdTo } from "./targets.ts";

const { values } = parseArgs({ options: { runs: { type: "string", default: "3" } } });
const RUNS = Number(values.runs);
const TASKS = 25;
const STORED_A_TASK = 10;
const MISTAKES = 0.1;

const CHANGES: { variant: Variant; name: string; saving?: number }[] = [
  { variant: "refactor", name: "a refactor", saving: 20 },
  { variant: "chance", name: "a refactor, with one call in a thousand differing", saving: 10 },
  { variant: "tool", name: "a change to a tool that a fifth of the tasks use", saving: 3 },
  { variant: "broken", name: "a regression in that tool" },
  { variant: "prompt", name: "a change to the system prompt" },
];

interface Outcome {
  variant: Variant;
  coupled: boolean;
  tokens: number;
  verdict: string;
}

function agentOf(variant: Variant): Record<string, string> {
  const [bundle] = buildSync({
    entryPoints: [join(import.meta.dirname, "replay-agent.ts")],
    define: { VARIANT: JSON.stringify(variant) },
    // Two equal builds would pass with no trial.
    banner: { js: `// ${variant}` },
    format: "esm",
    write: false,
  }).outputFiles;
  return { "agent/agent.mjs": bundle?.text ?? "" };
}

function policyWith(enabled: boolean): Record<string, string> {
  const agent = { path: "agent", run: 'exec node "$BENCHGATE_AGENT_DIR/agent.mjs"' };
  return policyFile({ agent, model: "openai/gpt-5.5", gate: { tolerance: 5 }, coupling: { enabled } });
}

async function runSuite(folder: string, seed: number): Promise<Outcome[]> {
  const files = { ...makeSuite(TASKS, seededRandom(seed)), ...agentOf("base"), ...policyWith(true) };
  const repo = createLocalRepository(join(folder, "repository"), files);
  const bases = [repo.first, repo.commit(policyWith(false))];
  const script = suiteScript(await loadKnownTasks(join(repo.dir, "suite")), seed, MISTAKES);
  const provider = await startProvider({ script, apiKey: "scripted" });
  const served = (): number => provider.totals().input + provider.totals().output;
  const [stored, copy] = [join(folder, "stored"), join(folder, "copy")];
  const env = { ...cleanEnvironment(), OPENAI_BASE_URL: `${provider.url}/v1`, OPENAI_API_KEY: "scripted" };
  const benchgate = async (BENCHGATE_DATA_DIR: string, ...args: string[]): Promise<string> => {
    const options = { cwd: repo.dir, env: { ...env, BENCHGATE_DATA_DIR }, extendEnv: false, reject: false };
    const { stdout, stderr } = await execa("node", [CLI, ...args, "--sandbox", "none", "--json"], options);
    assert(stdout, stderr);
    return stdout;
  };

  try {
    await benchgate(stored, "baseline", "--ref", repo.first, "--repeats", String(STORED_A_TASK));
    const outcomes: Outcome[] = [];
    for (const { variant } of CHANGES)
      for (const base of bases) {
        rmSync(copy, { recursive: true, force: true });
        cpSync(stored, copy, { recursive: true });
        repo.git("checkout", "--quiet", "--detach", base);
        repo.commit(agentOf(variant));
        const before = served();
        const { verdict, spend, trials } = JSON.parse(await benchgate(copy, "compare", "--base", base));
        assert.equal(spend.tokens, served() - before, "Benchgate's count is not the model's");
        assert.equal(trials.stored, STORED_A_TASK * TASKS, "The stored trials were not used");
        outcomes.push({ variant, coupled: base === repo.first, tokens: spend.tokens, verdict });
      }
    return outcomes;
  } finally {
    await provider.close();
  }
}

function report(outcomes: Outcome[]): void {
  const of = (variant: Variant, coupled: boolean): Outcome[] =>
    outcomes.filter((one) => one.variant === variant && one.coupled === coupled);
  const mean = (some: Outcome[]): number => Math.round(sumOf(some, ({ tokens }) => tokens) / RUNS);
  const verdicts = (some: Outcome[]): string => some.map(({ verdict }) => verdict).join(", ");
  console.log(`Scripted model; ${RUNS} suites of ${TASKS} tasks, with ${STORED_A_TASK} stored base trials a task.`);
  for (const { variant, name, saving } of CHANGES) {
    const [on, off] = [of(variant, true), of(variant, false)];
    console.log(
      `${name}\n  coupled: ${mean(on)} tokens; ${verdicts(on)}\n  uncoupled: ${mean(off)} tokens; ${verdicts(off)}`,
    );
    if (saving) holdTo("fewer live tokens", mean(off) / mean(on), { atLeast: saving }, "x");
  }
}

const outcomes: Outcome[] = [];
for (let run = 1; run <= RUNS; run++) {
  console.error(`Suite ${run} of ${RUNS}`);
  const folder = mkdtempSync(join(tmpdir(), "benchgate-replay-"));
  outcomes.push(...(await runSuite(folder, run).finally(() => rmSync(folder, { recursive: true }))));
}
report(outcomes);
