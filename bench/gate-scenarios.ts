/** Simulated agents with known pass rates, for measuring the gate. No model is involved. */
import type { Evidence, Trial } from "../src/domain/evidence.ts";
import { type GateRules, gateSchema } from "../src/domain/policy/gate-rules.ts";
import type { TrialResult } from "../src/domain/trial.ts";
import { type Simulated, type SimulatedAgent, simulate } from "../src/gate/simulate/simulate.ts";
import { sumOf } from "../src/stats/numbers.ts";
import { seededRandom } from "../src/stats/random.ts";

/** Model calls in one trial. */
const CALLS = 20;
/** The standard deviation of ln tokens between one task's trials, as in WolfBench's trials of Terminal-Bench 2.0. */
export const TRIAL_SPREAD = 0.6;

export interface Suite {
  rates: number[];
  tokens: number[];
}

export interface Scenario {
  base: Suite;
  /** Default: base. */
  head?: Partial<Suite>;
  /** The rates behind the stored trials. Default: base's. */
  old?: number[];
  stored?: number;
  rules?: Partial<GateRules>;
  repeats?: number;
  /** Turns replay on. Gives the call at which head's requests first differ from a recording of this task, if they do. */
  differsAt?: (task: number, random: () => number) => number | undefined;
}

export function normal(random: () => number): number {
  return Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
}

/** `costSpread` is the standard deviation of ln tokens between tasks. */
export function suiteOf(size: number, rate: (random: () => number) => number, costSpread: number, seed = 1): Suite {
  const random = seededRandom(seed);
  const rates = Array.from({ length: size }, () => rate(random));
  return { rates, tokens: rates.map(() => 1e5 * Math.exp(costSpread * normal(random))) };
}

/** Some tasks nearly always pass, some nearly always fail, and the rest flip. */
export function mixed(random: () => number): number {
  const kind = random();
  return kind < 0.35 ? 1 - 0.02 * random() : kind < 0.6 ? 0.02 * random() : random();
}

/** Lowers the suite's rate by `points`, in proportion, on the tasks that `hit` picks. */
export function lowered(rates: number[], points: number, hit: (task: number) => boolean = () => true): number[] {
  const share = ((points / 100) * rates.length) / sumOf([...rates.keys()].filter(hit), (task) => rates[task] ?? 0);
  return rates.map((rate, task) => (hit(task) ? rate * (1 - share) : rate));
}

export const DIFFERENCES = {
  never: () => undefined,
  byChance: (_task, random) => (random() < CALLS / 1000 ? Math.floor(CALLS * random()) : undefined),
  inAFifth: (task, random) => (task % 5 === 0 ? 1 + Math.floor((CALLS / 2) * random()) : undefined),
  atOnce: () => 0,
} satisfies Record<string, Scenario["differsAt"]>;

/** What the gate starts from, and the agents that answer its requests. */
export function setUp(scenario: Scenario, seed: number): { start: Evidence; answer: SimulatedAgent } {
  const random = seededRandom(seed);
  const suites = { base: scenario.base, head: { ...scenario.base, ...scenario.head } };
  const live = ({ rates, tokens: means }: Suite, task: number): TrialResult => {
    const tokens = (means[task] ?? 0) * Math.exp(TRIAL_SPREAD * normal(random) - TRIAL_SPREAD ** 2 / 2);
    const outcome = random() < (rates[task] ?? 0) ? "passed" : "failed";
    return { outcome, measures: { tokens, durationS: tokens / 1e3 }, paid: { tokens, usd: 0 } };
  };
  const answer: SimulatedAgent = ({ side, task: name, replay }, trials) => {
    const result = live(suites[side], Number(name));
    const recording = replay && trials[replay.of]?.result;
    if (!recording) return { result, recorded: true };
    const calls = replay.calls ?? scenario.differsAt?.(Number(name), random) ?? CALLS;
    if (calls === CALLS)
      return { result: { ...recording, paid: { tokens: 0, usd: 0 }, replayed: { calls } }, recorded: true };
    const paid = { tokens: result.paid.tokens * (1 - calls / CALLS), usd: 0 };
    const tokens = paid.tokens + ((recording.measures.tokens ?? 0) * calls) / CALLS;
    return {
      result: { ...result, measures: { tokens }, paid, replayed: { calls, difference: "a tool result" } },
      recorded: true,
    };
  };
  const tasks = scenario.base.rates.map((_, task) => ({ name: String(task) }));
  const old = { ...scenario.base, rates: scenario.old ?? scenario.base.rates };
  const trials: Trial[] = [];
  for (let count = 0; count < (scenario.stored ?? 0); count++)
    for (const [task, { name }] of tasks.entries())
      trials.push({
        id: trials.length,
        side: "base",
        task: name,
        request: undefined,
        result: live(old, task),
        recorded: true,
      });
  const rules = { ...DEFAULT_RULES, ...scenario.rules };
  return {
    start: { tasks, trials, rules, seed, repeats: scenario.repeats, replay: scenario.differsAt !== undefined },
    answer,
  };
}

/** Most scenarios are about a drop of 5 points, whatever the size of their suite. */
const DEFAULT_RULES = gateSchema.parse({ tolerance: 5 });

function assess(scenario: Scenario, seed: number): Simulated {
  const { start, answer } = setUp(scenario, seed);
  return simulate(start, answer);
}

interface Measured {
  passes: number;
  blocks: number;
  trials: number;
  tokens: number;
  /** The tokens of five fresh trials for each task and side, over the gate's. */
  saving: number;
}

export function measure(scenario: Scenario, runs: number): Measured {
  const sums = { passes: 0, blocks: 0, trials: 0, tokens: 0 };
  for (let seed = 0; seed < runs; seed++) {
    const { ruling, paid } = assess(scenario, 1000 + seed);
    sums.passes += Number(ruling.verdict === "pass");
    sums.blocks += Number(ruling.verdict === "regression" || ruling.verdict === "tradeoff");
    sums.trials += paid.trials;
    sums.tokens += paid.tokens;
  }
  const fixed = 5 * sumOf([...scenario.base.tokens, ...(scenario.head?.tokens ?? scenario.base.tokens)], Number);
  const tokens = sums.tokens / runs;
  return {
    passes: sums.passes / runs,
    blocks: sums.blocks / runs,
    trials: sums.trials / runs,
    tokens,
    saving: fixed / tokens,
  };
}

/** One PR after another, each merged if it passes, when its trials become the next one's stored trials. */
export function* chain(
  first: Suite,
  heads: (base: number[]) => number[],
  seed: number,
): Generator<Evidence & Simulated & { base: Suite }> {
  let [base, stored] = [first, [] as Trial[]];
  for (let pull = 0; ; pull++) {
    const head = { ...base, rates: heads(base.rates) };
    const { start, answer } = setUp({ base, head }, 100 * seed + pull);
    const simulation = simulate({ ...start, trials: stored }, answer);
    const merged = simulation.ruling.verdict === "pass";
    base = merged ? head : base;
    stored = storedFrom(simulation.trials, merged ? "head" : "base", "base");
    yield { ...start, ...simulation, base };
  }
}

/** One side's trials, as a later comparison finds them. */
export function storedFrom(trials: readonly Trial[], side: Trial["side"], as: Trial["side"]): Trial[] {
  return trials
    .filter((trial) => trial.side === side && trial.result)
    .map(({ task, request, firstRequest, result }, id) => ({
      id,
      side: as,
      task,
      firstRequest: request ?? firstRequest,
      result,
    }));
}
