/**
 * Live tokens to a verdict with coupling on and off, from the product's gate and gateway and the scripted model.
 * Each run draws new stored base trials, which both modes then start from, and deals both the same luck. All is seeded.
 */
import { parseArgs } from "node:util";
import type { Trial } from "../src/domain/evidence.ts";
import { budgetSchema, gateSchema } from "../src/domain/gate-rules.ts";
import { SIDES } from "../src/domain/trial.ts";
import { nextMove } from "../src/gate/move.ts";
import { sumOf } from "../src/gate/numbers.ts";
import { seededRandom } from "../src/gate/random.ts";
import { type MadeTask, makeTasks, type Variant } from "./coupling-agent.ts";
import { type Draws, openStage, type Played, type Stage } from "./coupling-stage.ts";
import { holdTo } from "./targets.ts";

const { values } = parseArgs({ options: { runs: { type: "string", default: "100" } } });
/** For each suite. */
const RUNS = Number(values.runs);
const SUITES = 10;
const TASKS = 25;
const STORED_A_TASK = 10;
const MISTAKES = 0.1;
/** Stale trials come from a model that made fewer mistakes, or more, under the same version. */
const STALE_MISTAKES = [0.03, 0.17];
const ODD_CALLS = 0.001;
/** More than any trial makes. */
const MOST_CALLS = 20;
const RULES = gateSchema.parse({});
const BUDGET = budgetSchema.parse({});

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
  stage: Stage;
  tasks: MadeTask[];
  /** Each task's share of mistakes, over the suite's. */
  difficulty: number[];
  seed: number;
}

type PlayedTrial = Trial & { played?: Played };

interface Outcome {
  scenario: Scenario;
  coupled: boolean;
  tokens: number;
  blocked: boolean;
}

interface Mean {
  mean: number;
  error: number;
}

const dice = seededRandom(1);

function draw(
  { tasks, difficulty }: World,
  variant: Variant,
  task: number,
  random: () => number,
  mistakes = MISTAKES,
): Draws {
  const firstOdd = Math.floor(Math.log(random()) / Math.log(1 - ODD_CALLS));
  return {
    variant,
    task,
    errs: random() < mistakes * (difficulty[task] ?? 1),
    corrupts: variant === "broken" && tasks[task]?.addsFile === true && random() < 0.5,
    oddCall: variant === "chance" && firstOdd < MOST_CALLS ? firstOdd : undefined,
  };
}

async function storedTrials(world: World, mistakes?: number): Promise<PlayedTrial[]> {
  const trials: PlayedTrial[] = [];
  for (let id = 0; id < STORED_A_TASK * TASKS; id++) {
    const played = await world.stage.play(draw(world, "base", id % TASKS, dice, mistakes));
    trials.push({ id, side: "base", task: String(id % TASKS), result: played.result, recorded: true, played });
  }
  return trials;
}

async function assess(world: World, stored: PlayedTrial[], scenario: Scenario, coupled: boolean): Promise<Outcome> {
  const head = scenario === "stale" ? "broken" : scenario;
  const trials = [...stored];
  const tasks = world.tasks.map((_, task) => ({ name: String(task) }));
  const evidence = { tasks, trials, rules: RULES, coupling: coupled, seed: world.seed };
  const luck = Array.from({ length: 2 * TASKS }, (_, stream) => seededRandom(world.seed + 1 + stream));
  const left = { ...BUDGET };
  let tokens = 0;
  for (;;) {
    const move = nextMove({ ...evidence, left });
    if ("ruling" in move) return { scenario, coupled, tokens, blocked: move.ruling.verdict === "regression" };
    for (const request of move.requests) {
      const { side, task, replay } = request;
      const trial: PlayedTrial = { id: trials.length, side, task, request };
      trials.push(trial);
      if (left.trials <= 0 || left.usd <= 0) continue;
      const of = replay && trials[replay.of]?.played;
      const random = luck[2 * Number(task) + SIDES.indexOf(side)] ?? dice;
      const draws = draw(world, side === "base" ? "base" : head, Number(task), random);
      const played = await world.stage.play(draws, of && { of, calls: replay.calls });
      Object.assign(trial, { result: played.result, recorded: true, played });
      tokens += played.result.paid.tokens;
      left.usd -= played.result.paid.usd;
      left.trials--;
    }
  }
}

async function runSuite(): Promise<Outcome[]> {
  const tasks = makeTasks(TASKS, dice);
  const stage = await openStage(tasks);
  const outcomes: Outcome[] = [];
  for (let run = 0; run < RUNS; run++) {
    const world = { stage, tasks, difficulty: tasks.map(() => 2 * dice()), seed: Math.floor(dice() * 2 ** 31) };
    const [fresh, stale] = [await storedTrials(world), await storedTrials(world, STALE_MISTAKES[run % 2])];
    for (const scenario of Object.keys(SCENARIOS) as Scenario[])
      for (const coupled of [true, false])
        outcomes.push(await assess(world, scenario === "stale" ? stale : fresh, scenario, coupled));
  }
  await stage.close();
  return outcomes;
}

/** The error is that between suites, since a suite's runs share its tasks. */
function meanOf(suites: Outcome[][], scenario: Scenario, coupled: boolean, read: (outcome: Outcome) => number): Mean {
  const means = suites.map(
    (outcomes) =>
      sumOf(
        outcomes.filter((one) => one.scenario === scenario && one.coupled === coupled),
        read,
      ) / RUNS,
  );
  const mean = sumOf(means, Number) / SUITES;
  return { mean, error: Math.sqrt(sumOf(means, (value) => (value - mean) ** 2) / SUITES / (SUITES - 1)) };
}

function report(suites: Outcome[][]): void {
  const tokens = (scenario: Scenario, coupled: boolean): Mean => meanOf(suites, scenario, coupled, (one) => one.tokens);
  const blocks = (scenario: Scenario, coupled: boolean): Mean =>
    meanOf(suites, scenario, coupled, (one) => 100 * Number(one.blocked));
  const show = ({ mean, error }: Mean): string =>
    [mean, error].map((value) => value.toLocaleString("en", { maximumFractionDigits: mean > 100 ? 0 : 1 })).join(" ± ");
  const rowOf = (scenario: Scenario): object => ({
    "live tokens, on": show(tokens(scenario, true)),
    "live tokens, off": show(tokens(scenario, false)),
    "blocked %, on": show(blocks(scenario, true)),
    "blocked %, off": show(blocks(scenario, false)),
  });
  console.log(`Scripted model; ${SUITES} suites of ${TASKS} tasks, with ${STORED_A_TASK} stored base trials a task.`);
  console.log(`Means ± standard errors, over ${RUNS} runs a suite.`);
  console.table(Object.fromEntries(Object.entries(SCENARIOS).map(([key, name]) => [name, rowOf(key as Scenario)])));

  for (const [scenario, atLeast] of [
    ["refactor", 20],
    ["chance", 10],
    ["tool", 3],
    ["prompt", 1],
  ] as const) {
    const saving = tokens(scenario, false).mean / tokens(scenario, true).mean;
    holdTo(`fewer live tokens for ${SCENARIOS[scenario]}`, saving, { atLeast }, "x");
  }
  for (const scenario of ["broken", "stale"] as const)
    holdTo(
      `blocked for ${SCENARIOS[scenario]}`,
      blocks(scenario, true).mean,
      { atLeast: blocks(scenario, false).mean },
      "%",
    );
}

const suites: Outcome[][] = [];
while (suites.length < SUITES) {
  console.error(`Suite ${suites.length + 1} of ${SUITES}`);
  suites.push(await runSuite());
}
report(suites);
