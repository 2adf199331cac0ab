/** Simulated agents with known pass rates, for measuring the gate. No model is involved. */
import type { Evidence, Trial } from "../src/domain/evidence.ts";
import { type GateRules, gateSchema } from "../src/domain/policy/gate-rules.ts";
import type { TrialResult } from "../src/domain/trial.ts";
import { type Rehearsal, type SimulatedAgent, simulate } from "../src/gate/simulate/simulate.ts";
import { sumOf } from "../src/stats/numbers.ts";
import { seededRandom } from "../src/stats/random.ts";

const CALLS = 20;
const TRIAL_SPREAD = 0.6;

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
  /** Turns coupling on. Gives the call at which head's requests part from a recording of this task, if they do. */
  parts?: (task: number, random: () => number) => number | undefined;
}

function normal(random: () => number): number {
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

export const PARTINGS = {
  never: () => undefined,
  byChance: (_task, random) => (random() < CALLS / 1000 ? Math.floor(CALLS * random()) : undefined),
  inAFifth: (task, random) => (task % 5 === 0 ? 1 + Math.floor((CALLS / 2) * random()) : undefined),
  atOnce: () => 0,
} satisfies Record<string, Scenario["parts"]>;

/** What the gate starts from, and the agents that answer its requests. */
export function stage(world: Scenario, seed: number): { start: Evidence; answer: SimulatedAgent } {
  const random = seededRandom(seed);
  const suites = { base: world.base, head: { ...world.base, ...world.head } };
  const live = ({ rates, tokens: means }: Suite, task: number): TrialResult => {
    const tokens = (means[task] ?? 0) * Math.exp(TRIAL_SPREAD * normal(random) - TRIAL_SPREAD ** 2 / 2);
    const outcome = random() < (rates[task] ?? 0) ? "passed" : "failed";
    return { outcome, measures: { tokens, durationS: tokens / 1e3 }, paid: { tokens, usd: 0 } };
  };
  const answer: SimulatedAgent = ({ side, task: name, replay }, trials) => {
    const result = live(suites[side], Number(name));
    const recording = replay && trials[replay.of]?.result;
    if (!recording) return { result, recorded: true };
    const calls = replay.calls ?? world.parts?.(Number(name), random) ?? CALLS;
    if (calls === CALLS)
      return { result: { ...recording, paid: { tokens: 0, usd: 0 }, replayed: { calls } }, recorded: true };
    const paid = { tokens: result.paid.tokens * (1 - calls / CALLS), usd: 0 };
    const tokens = paid.tokens + ((recording.measures.tokens ?? 0) * calls) / CALLS;
    return {
      result: { ...result, measures: { tokens }, paid, replayed: { calls, difference: "a tool result" } },
      recorded: true,
    };
  };
  const tasks = world.base.rates.map((_, task) => ({ name: String(task) }));
  const old = { ...world.base, rates: world.old ?? world.base.rates };
  const trials: Trial[] = [];
  for (let count = 0; count < (world.stored ?? 0); count++)
    for (const [task, { name }] of tasks.entries())
      trials.push({
        id: trials.length,
        side: "base",
        task: name,
        request: undefined,
        result: live(old, task),
        recorded: true,
      });
  const rules = { ...DEFAULT_RULES, ...world.rules };
  return { start: { tasks, trials, rules, seed, repeats: world.repeats, replay: world.parts !== undefined }, answer };
}

const DEFAULT_RULES = gateSchema.parse({});

export function assess(world: Scenario, seed: number): Rehearsal {
  const { start, answer } = stage(world, seed);
  return simulate(start, answer);
}

export interface Measured {
  passes: number;
  blocks: number;
  trials: number;
  tokens: number;
  /** The tokens of five fresh trials for each task and side, over the gate's. */
  saving: number;
}

export function measure(world: Scenario, runs: number): Measured {
  const sums = { passes: 0, blocks: 0, trials: 0, tokens: 0 };
  for (let seed = 0; seed < runs; seed++) {
    const { ruling, paid } = assess(world, 1000 + seed);
    sums.passes += Number(ruling.verdict === "pass");
    sums.blocks += Number(ruling.verdict === "regression" || ruling.verdict === "tradeoff");
    sums.trials += paid.trials;
    sums.tokens += paid.tokens;
  }
  const fixed = 5 * sumOf([...world.base.tokens, ...(world.head?.tokens ?? world.base.tokens)], Number);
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
): Generator<Evidence & Rehearsal & { base: Suite }> {
  let [base, stored] = [first, [] as Trial[]];
  for (let pull = 0; ; pull++) {
    const head = { ...base, rates: heads(base.rates) };
    const { start, answer } = stage({ base, head }, 100 * seed + pull);
    const rehearsal = simulate({ ...start, trials: stored }, answer);
    const merged = rehearsal.ruling.verdict === "pass";
    base = merged ? head : base;
    stored = storedFrom(rehearsal.trials, merged ? "head" : "base", "base");
    yield { ...start, ...rehearsal, base };
  }
}

/** One side's trials, as a later comparison finds them. */
export function storedFrom(trials: readonly Trial[], side: Trial["side"], as: Trial["side"]): Trial[] {
  return trials
    .filter((trial) => trial.side === side)
    .map(({ task, request, origin, result }, id) => ({ id, side: as, task, origin: request ?? origin, result }));
}
