/**
 * Live tokens to a verdict with coupling on and off, from the scripted model. The assessor, store, gate and gateway
 * are the product's own. Each run draws a new suite and new stored base trials, which both modes then start from.
 */
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { loadPlays } from "../demo/model/player/plays.ts";
import { suiteScript } from "../demo/model/player/script.ts";
import type { Script } from "../demo/model/provider/conversation.ts";
import { startProvider } from "../demo/model/provider/provider.ts";
import { createLocalRepository } from "../demo/repository.ts";
import { createAssessor } from "../src/assess/assessor.ts";
import { createDispatcher } from "../src/assess/dispatcher.ts";
import { examOf } from "../src/assess/exam.ts";
import { createExclusive } from "../src/assess/workbench.ts";
import { employ } from "../src/cli/workshop.ts";
import type { Assessment } from "../src/domain/assessment.ts";
import { policySchema } from "../src/domain/policy.ts";
import type { Verdict } from "../src/domain/verdict.ts";
import { openRepository } from "../src/services/git/repository.ts";
import { inProcessQueue } from "../src/services/queue/in-process.ts";
import { isRunning } from "../src/services/store/assessments.ts";
import { openStore } from "../src/services/store/store.ts";
import { createGateway } from "../src/worker/gateway/gateway.ts";
import { gatewaySettingsFrom, providerUrls } from "../src/worker/gateway/settings.ts";
import { inMemoryWorkshop, type MadeTask, makeTasks, VARIANTS, type Variant } from "./coupling-agent.ts";
import { holdTo } from "./targets.ts";

const { values } = parseArgs({ options: { runs: { type: "string", default: "10" } } });
const RUNS = Number(values.runs);
const TASKS = 25;
const STORED_A_TASK = 10;
const MISTAKES = 0.1;
/** Stale trials come from a model that made fewer mistakes, or more, under the same version. */
const STALE_MISTAKES = [0.03, 0.17];

const SCENARIOS = {
  refactor: "a refactor",
  chance: "a refactor, with one call in a thousand differing",
  tool: "a change to a tool that a fifth of the tasks use",
  broken: "a regression in that tool",
  stale: "that regression, with stale recordings",
  prompt: "a change to the system prompt",
};
type Scenario = keyof typeof SCENARIOS;

interface World {
  root: string;
  tasks: Map<string, MadeTask>;
  commits: Map<Variant, string>;
}

let script: Script;
const provider = await startProvider({ script: (conversation) => script(conversation), apiKey: "scripted" });
const settings = gatewaySettingsFrom({ OPENAI_BASE_URL: `${provider.url}/v1`, OPENAI_API_KEY: "scripted" });
const gateway = createGateway(settings);

function makeWorld(root: string): World {
  const tasks = makeTasks(TASKS);
  const files = [...tasks].flatMap(([name, { prompt, ...folders }]) => [
    [`suite/${name}/task.yml`, JSON.stringify({ prompt, verify: "true" })],
    ...Object.entries(folders).flatMap(([folder, held]) =>
      Object.entries(held).map(([path, text]) => [`suite/${name}/${folder}/${path}`, text]),
    ),
  ]);
  const { commit } = createLocalRepository(join(root, "repo"), Object.fromEntries(files));
  return { root, tasks, commits: new Map(VARIANTS.map((name) => [name, commit({ "agent.txt": `variant: ${name}` })])) };
}

async function assess(
  world: World,
  dataDir: string,
  variant: Variant,
  enabled: boolean,
  repeats?: number,
): Promise<Verdict> {
  const [base = "", head = ""] = [world.commits.get("base"), world.commits.get(variant)];
  const repository = join(world.root, "repo");
  const git = openRepository(repository);
  const log = { info() {}, warn: console.error, error: console.error };
  const store = await openStore(dataDir);
  const queue = inProcessQueue();
  const dispatcher = createDispatcher(store, queue, log);
  const worker = await employ(
    inMemoryWorkshop(gateway, providerUrls(settings), world.tasks),
    dispatcher.desk,
    queue,
    4,
    log,
  );
  const parts = { store, dispatcher, log, repositoryOf: () => git, exclusive: createExclusive() };
  const assessor = createAssessor({ ...parts, caps: {}, allowsModel: () => true, patienceMs: 0 });
  const ended = new Promise<Assessment>((resolve) => assessor.onChange((now) => isRunning(now) || resolve(now)));
  const policy = policySchema.parse({
    agent: { run: "agent" },
    model: "openai/gpt-5.5",
    suite: "suite",
    coupling: { enabled },
  });
  await assessor.start({ repository, base, head, exam: base, repeats }, await examOf(git.tree(base), policy, "policy"));
  const { verdict } = await ended;
  await worker.drain(0);
  dispatcher.close();
  await queue.close();
  await store.close();
  if (!verdict || verdict.verdict === "error") throw new Error(JSON.stringify(verdict?.targets[0]?.reasons));
  return verdict;
}

/** The tokens are the provider's own count. */
type Outcome = { scenario: Scenario; coupled: boolean; tokens: number; blocked: boolean };

async function runOnce(root: string, run: number): Promise<Outcome[]> {
  const world = makeWorld(root);
  const plays = await loadPlays(join(root, "repo", "suite"));
  const playWith = (mistakes = MISTAKES): void => {
    script = suiteScript(plays, Math.random(), mistakes);
  };
  const served = (): number => provider.totals().input + provider.totals().output;
  playWith(STALE_MISTAKES[run % 2]);
  await assess(world, join(root, "stale"), "oracle", false, STORED_A_TASK);
  playWith();
  await assess(world, join(root, "fresh"), "oracle", false, STORED_A_TASK);

  const outcomes: Outcome[] = [];
  for (const scenario of Object.keys(SCENARIOS) as Scenario[])
    for (const coupled of [true, false]) {
      const dataDir = join(root, `${scenario}-${coupled}`);
      cpSync(join(root, scenario === "stale" ? "stale" : "fresh"), dataDir, { recursive: true });
      const before = served();
      const { verdict, trials } = await assess(world, dataDir, scenario === "stale" ? "broken" : scenario, coupled);
      const tokens = served() - before;
      console.error(
        `run ${run + 1}, ${scenario}, coupling ${coupled ? "on" : "off"}: ${verdict}, ${trials.run} trials, ${tokens} tokens`,
      );
      outcomes.push({ scenario, coupled, tokens, blocked: verdict === "regression" });
    }
  return outcomes;
}

function report(outcomes: Outcome[]): void {
  const summary = (scenario: Scenario, coupled: boolean, read: (outcome: Outcome) => number) => {
    const all = outcomes.filter((outcome) => outcome.scenario === scenario && outcome.coupled === coupled).map(read);
    const mean = all.reduce((sum, value) => sum + value, 0) / all.length;
    return {
      mean,
      variance: all.reduce((sum, value) => sum + (value - mean) ** 2, 0) / Math.max(1, all.length - 1) / all.length,
    };
  };
  const tokens = (scenario: Scenario, coupled: boolean) => summary(scenario, coupled, (outcome) => outcome.tokens);
  const blocks = (scenario: Scenario, coupled: boolean) =>
    summary(scenario, coupled, (outcome) => 100 * Number(outcome.blocked));

  console.log(
    `Scripted model; means over ${RUNS} runs on ${TASKS} tasks with ${STORED_A_TASK} stored base trials each.`,
  );
  const rowOf = (scenario: Scenario): object => ({
    "live tokens, on": Math.round(tokens(scenario, true).mean),
    "live tokens, off": Math.round(tokens(scenario, false).mean),
    "blocked %, on": Math.round(blocks(scenario, true).mean),
    "blocked %, off": Math.round(blocks(scenario, false).mean),
  });
  console.table(Object.fromEntries(Object.entries(SCENARIOS).map(([key, name]) => [name, rowOf(key as Scenario)])));

  for (const [scenario, atLeast] of [
    ["refactor", 20],
    ["chance", 10],
    ["tool", 3],
  ] as const)
    holdTo(
      `fewer live tokens for ${SCENARIOS[scenario]}`,
      tokens(scenario, false).mean / tokens(scenario, true).mean,
      { atLeast },
      "x",
    );
  // Two modes that are equally good would miss a bare "no worse" half of the time.
  const chance = "(uncoupled, give or take two standard errors)";
  for (const scenario of ["broken", "stale"] as const) {
    const [on, off] = [blocks(scenario, true), blocks(scenario, false)];
    const atLeast = off.mean - 2 * Math.sqrt(on.variance + off.variance);
    holdTo(`blocked for ${SCENARIOS[scenario]} ${chance}`, on.mean, { atLeast }, "%");
  }
  const [on, off] = [tokens("prompt", true), tokens("prompt", false)];
  holdTo(`live tokens for ${SCENARIOS.prompt} ${chance}`, on.mean, {
    atMost: off.mean + 2 * Math.sqrt(on.variance + off.variance),
  });
}

const outcomes: Outcome[] = [];
for (let run = 0; run < RUNS; run++) {
  const root = mkdtempSync(join(tmpdir(), "benchgate-coupling-"));
  outcomes.push(...(await runOnce(root, run).finally(() => rmSync(root, { recursive: true, force: true }))));
}
report(outcomes);
await gateway.close();
await provider.close();
