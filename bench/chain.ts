/**
 * A chain of pull requests through the real server and store, to see that the branch's history saves there what it
 * saves in the gate's own simulations. Every change is of the dearest kind: it differs at once, so nothing replays.
 *
 *   npm run bench:chain -- [seed]
 */
import jStat from "jstat";
import type { MergeMethod } from "../demo/github/objects.ts";
import type { PullStory } from "../demo/github/pull-story.ts";
import { echoSuite, policyFile } from "../demo/small-agents.ts";
import type { Verdict } from "../src/domain/verdict.ts";
import { meanOf, sumOf } from "../src/stats/numbers.ts";
import { seededRandom } from "../src/stats/random.ts";
import { agentFile, SIMULATED_MODEL, simulatedExecutor, type TaskRates } from "./chain-executor.ts";
import { startChainServer } from "./chain-server.ts";
import { mixed, suiteOf } from "./gate-scenarios.ts";
import { holdTo } from "./targets.ts";

const PULLS = 60;
const WARM_UP_PULLS = 30;
const TASKS = 90;
/** The standard deviation of ln tokens between tasks. */
const COST_SPREAD = 1;
const FIXED_REPEATS = 5;
/** One pull request in this many does harm. */
const HARMFUL_EVERY = 5;
/** The share of pull requests that are merged only after the next one. */
const LATE_SHARE = 0.25;
/** How often chance alone may miss a target that counts verdicts. */
const CHANCE = 0.01;
const FALSE_BLOCK_RATE = 0.05;
const METHODS: MergeMethod[] = ["squash", "merge", "rebase"];

const seed = Number(process.argv[2] ?? 1);
if (!Number.isInteger(seed)) throw new Error(`The seed must be a whole number, not ${process.argv[2]}.`);
const random = seededRandom(seed);
const suite = suiteOf(TASKS, mixed, COST_SPREAD, seed);
const names = suite.rates.map((_, task) => `task-${task + 1}`);
const byTask = (values: number[]): TaskRates =>
  Object.fromEntries(names.map((name, task) => [name, values[task] ?? 0]));

function dropOf(points: number): TaskRates {
  return byTask(names.map(() => 1 - points / 100 / meanOf(suite.rates, Number)));
}

function brokenTask(): TaskRates {
  const reliable = names.filter((_, task) => (suite.rates[task] ?? 0) >= 0.98);
  return { [reliable[Math.floor(random() * reliable.length)] ?? ""]: 0 };
}

/** `caught` is the share of each kind that the gate is meant to block. */
const HARMS = [
  { name: "5-point drops", rates: () => dropOf(5), caught: 0.8 },
  { name: "10-point drops", rates: () => dropOf(10), caught: 0.95 },
  { name: "broken tasks", rates: brokenTask, caught: 0.95 },
];

interface Assessed {
  number: number;
  harm?: (typeof HARMS)[number];
  verdict: Verdict;
}

async function runChain(): Promise<Assessed[]> {
  const tokens = byTask(suite.tokens);
  const server = await startChainServer(
    simulatedExecutor({ seed, version: "1", meanTokensOf: (task) => tokens[task] ?? 0 }),
  );
  const policy = { model: SIMULATED_MODEL, publish: false, coupling: { enabled: false }, budget: { usd: 10_000 } };
  const files = { ...policyFile(policy), ...echoSuite(TASKS), ...agentFile("first", byTask(suite.rates)) };
  const repository = server.github.createRepository("acme/chain", { files });
  const merge = (pull: PullStory): Promise<void> =>
    server.merge(pull, METHODS[Math.floor(random() * METHODS.length)] ?? "merge");
  const assessed: Assessed[] = [];
  let late: PullStory | undefined;
  try {
    for (let number = 1; number <= PULLS; number++) {
      const harm = number % HARMFUL_EVERY === 0 ? HARMS[(number / HARMFUL_EVERY) % HARMS.length] : undefined;
      const pull = await repository.open({ files: agentFile(`change-${number}`, harm?.rates()) });
      const { verdict } = await server.assess(pull);
      assessed.push({ number, harm, verdict });
      const { run, stored } = verdict.trials;
      console.log(`#${number} ${harm?.name ?? "harmless"}: ${verdict.verdict}, ${run} trials run, ${stored} stored`);
      if (harm || verdict.verdict !== "pass") await pull.close();
      else if (!late && random() < LATE_SHARE) late = pull;
      else {
        await merge(pull);
        if (late) await merge(late);
        late = undefined;
      }
    }
  } finally {
    await server.close();
  }
  return assessed;
}

/** The most of `count` events, each with this chance, that would not be a surprise. `ibeta` is the chance of more. */
function mostByChance(count: number, chance: number): number {
  let most = 0;
  while (most < count && jStat.ibeta(chance, most + 1, count - most) > CHANCE) most++;
  return most;
}

console.log("The server, store, git, dispatcher and worker loop are real, and GitHub is the local one.");
console.log("No sandbox or model runs: outcomes, tokens and durations are drawn from a seed, and nothing is slept.");
const startedAt = performance.now();
const all = await runChain();
const seconds = (performance.now() - startedAt) / 1000;
console.log(`${sumOf(all, ({ verdict }) => verdict.trials.run)} trials in ${seconds.toFixed(0)} s`);

const isBlocked = ({ verdict: { verdict } }: Assessed): boolean => verdict === "regression" || verdict === "tradeoff";
const harmless = all.filter(({ harm }) => !harm);
const steady = harmless.filter(({ number }) => number > WARM_UP_PULLS);
const fixedTokens = 2 * FIXED_REPEATS * sumOf(suite.tokens, Number);
const saving = fixedTokens / meanOf(steady, ({ verdict }) => verdict.spend.tokens);
holdTo(`saving of the ${steady.length} harmless PRs after the first ${WARM_UP_PULLS}`, saving, { atLeast: 8 }, "x");
holdTo(`false blocks, of ${harmless.length}`, harmless.filter(isBlocked).length, {
  atMost: mostByChance(harmless.length, FALSE_BLOCK_RATE),
});
for (const harm of HARMS) {
  const own = all.filter((pull) => pull.harm === harm);
  holdTo(`${harm.name} blocked, of ${own.length}`, own.filter(isBlocked).length, {
    atLeast: own.length - mostByChance(own.length, 1 - harm.caught),
  });
}
const undecided = all.filter((pull) => !isBlocked(pull) && pull.verdict.verdict !== "pass");
holdTo("PRs that ended with no decision", undecided.length, { atMost: 0 });
