/** Runs the live gate many times on trials drawn, with replacement, from recorded ones. */
import type { Evidence } from "../../domain/evidence.ts";
import type { GateRules } from "../../domain/policy/gate-rules.ts";
import type { RecordedTrial, Side, TrialResult } from "../../domain/trial.ts";
import { meanOf, sumOf } from "../../stats/numbers.ts";
import { seededRandom } from "../../stats/random.ts";
import { passesOf, valuesOf } from "../../stats/samples.ts";
import { InputError } from "../../util/errors.ts";
import { toleranceOf } from "../tolerance.ts";
import { tasksAfterMerge } from "./merges.ts";
import type { SimulatedAgent } from "./simulate.ts";
import { type SimulatedBudget, simulate } from "./simulate.ts";

/** The design that the saving is measured against. Public agent benchmarks usually run each task five times. */
const USUAL_REPEATS = 5;
/** Drawing from n trials shows (n - 1)/n of a task's variance, so fewer than three hide half of it or more. */
export const ENOUGH_RECORDED = 3;
/** The task to break is one that base passes this often, which is what the rule for a broken task looks for. */
const RELIABLE = 0.95;

/** Merging PRs takes most of the time, so each history serves this many assessments. */
const RUNS_PER_HISTORY = 10;

export interface BacktestPlan {
  trials: Record<Side | "stored", readonly RecordedTrial[]>;
  /** Free base trials for each task. */
  stored: number;
  /** Harmless PRs, drawn from the stored trials, that go through the gate and are merged first. */
  merged?: number;
  /** How many trials run at once. Without it, no time is simulated. */
  slots?: number;
  runs: number;
  seed: number;
  rules: GateRules;
  budget?: SimulatedBudget;
}

export interface Backtest {
  runs: number;
  passed: number;
  blocked: number;
  /** Errors included. */
  inconclusive: number;
  meanTrials: number;
  meanTokens: number;
  meanUsd: number;
  /** Absent where no time was simulated, or no trial has a duration. */
  meanMinutes?: number;
  /** In points. */
  tolerance: number;
  /** The tokens of five fresh trials for each task and side. */
  fixedDesignTokens: number;
  tasks: number;
  /** Tasks that lack a result on one side, and are left out. */
  tasksLeftOut: number;
  /** Tasks with too few recorded results on a side to show their noise. */
  thinTasks: number;
}

/** What is done to base's trials to make a head. `drop` is in points. */
export type SimulatedChange = { kind: "none" } | { kind: "drop"; points: number } | { kind: "broken-task" };

/** The recorded results that one task's trials are drawn from. */
type Pool = Record<Side | "stored", TrialResult[]> & { name: string };

const isGraded = ({ outcome }: TrialResult): boolean => outcome !== "error";
const isThin = (results: TrialResult[]): boolean => results.filter(isGraded).length < ENOUGH_RECORDED;
const rateOf = (results: TrialResult[]): number => passesOf(results) / results.filter(isGraded).length;

/** With a `change`, head is base so changed. Absent where the suite cannot change in that way. */
export function backtest(plan: BacktestPlan): Backtest;
export function backtest(plan: BacktestPlan, change: SimulatedChange): Backtest | undefined;
export function backtest(plan: BacktestPlan, change?: SimulatedChange): Backtest | undefined {
  const { stored, merged = 0, slots, runs, rules, budget } = plan;
  const all = slots ? withDurations(poolsOf(plan)) : poolsOf(plan);
  const pools = all.filter(({ base, head }) => base.some(isGraded) && head.some(isGraded));
  if (pools.length === 0) throw new InputError("No task has a result on both sides.");
  // A drop is made by turning this share of head's passes into failures.
  const lostShare = change?.kind === "drop" ? change.points / 100 / meanOf(pools, ({ base }) => rateOf(base)) : 0;
  const reliable = pools.filter(({ base }) => rateOf(base) >= RELIABLE);
  if (lostShare > 1 || (change?.kind === "broken-task" && reliable.length === 0)) return undefined;

  const random = seededRandom(plan.seed);
  const pick = <Item>(items: readonly Item[]): Item => items[Math.floor(random() * items.length)] as Item;
  const byName = new Map(pools.map((pool) => [pool.name, pool]));
  const sums = { passed: 0, blocked: 0, inconclusive: 0, trials: 0, tokens: 0, usd: 0, minutes: 0 };
  const startOf = (tasks: Evidence["tasks"]): Evidence => ({
    tasks,
    trials: [],
    rules,
    seed: Math.floor(random() * 2 ** 32),
  });
  const harmless: SimulatedAgent = ({ task }) => {
    const { stored = [], base = [] } = byName.get(task) ?? {};
    return { result: pick(stored.length > 0 ? stored : base) };
  };
  function tasksWithHistory(): Evidence["tasks"] {
    const drawn = ({ stored: from }: Pool): TrialResult[] =>
      Array.from({ length: from.length && stored }, () => pick(from));
    let tasks: Evidence["tasks"] = pools.map((pool) => ({ name: pool.name, history: drawn(pool) }));
    for (let pull = 0; pull < merged; pull++) {
      const start = startOf(tasks);
      tasks = tasksAfterMerge(start, simulate(start, harmless));
    }
    return tasks;
  }

  let tasks: Evidence["tasks"] = [];
  for (let run = 0; run < runs; run++) {
    const broken = change?.kind === "broken-task" ? pick(reliable).name : undefined;
    if (merged === 0 || run % RUNS_PER_HISTORY === 0) tasks = tasksWithHistory();
    const { ruling, paid, minutes } = simulate(
      { ...startOf(tasks), slots },
      ({ side, task }) => {
        const result = pick(byName.get(task)?.[change ? "base" : side] ?? []);
        const isLost = side === "head" && result.outcome === "passed" && (task === broken || random() < lostShare);
        return { result: isLost ? { ...result, outcome: "failed", score: result.score && 0 } : result };
      },
      budget,
    );
    const blocks = ruling.verdict === "regression" || ruling.verdict === "tradeoff";
    sums[blocks ? "blocked" : ruling.verdict === "pass" ? "passed" : "inconclusive"]++;
    sums.minutes += minutes;
    for (const unit of ["trials", "tokens", "usd"] as const) sums[unit] += paid[unit];
  }
  const { trials, tokens, usd, minutes, ...outcomes } = sums;
  const meanTokens = (results: TrialResult[]): number => meanOf(results, ({ paid }) => paid.tokens);
  return {
    runs,
    ...outcomes,
    meanTrials: trials / runs,
    meanTokens: tokens / runs,
    meanUsd: usd / runs,
    ...(slots && minutes > 0 && { meanMinutes: minutes / runs }),
    tolerance: toleranceOf(rules, pools.length),
    fixedDesignTokens:
      USUAL_REPEATS * sumOf(pools, ({ base, head }) => meanTokens(base) + meanTokens(change ? base : head)),
    tasks: pools.length,
    tasksLeftOut: all.length - pools.length,
    thinTasks: pools.filter(({ base, head }) => isThin(base) || isThin(head)).length,
  };
}

/** Gives a trial with no duration the mean of its task, or else of all tasks. Taking it as zero would flatter the gate. */
function withDurations(pools: Pool[]): Pool[] {
  const meanOfPools = (some: Pool[]): number =>
    meanOf(
      valuesOf(
        some.flatMap(({ base, head, stored }) => [...base, ...head, ...stored]),
        "durationS",
      ),
      Number,
    );
  const overall = meanOfPools(pools);
  if (Number.isNaN(overall)) return pools;
  return pools.map((pool) => {
    const usual = meanOfPools([pool]) || overall;
    const filled = (results: TrialResult[]): TrialResult[] =>
      results.map((result) =>
        result.measures.durationS === undefined
          ? { ...result, measures: { ...result.measures, durationS: usual } }
          : result,
      );
    return { name: pool.name, base: filled(pool.base), head: filled(pool.head), stored: filled(pool.stored) };
  });
}

function poolsOf({ trials, rules }: BacktestPlan): Pool[] {
  const quarantine = new Set(rules.quarantine);
  const pools = new Map<string, Pool>();
  for (const part of ["base", "head", "stored"] as const)
    for (const { task, outcome, score, measures } of trials[part]) {
      if (quarantine.has(task) || (part === "stored" && (outcome === "error" || !pools.has(task)))) continue;
      const pool = pools.get(task) ?? { name: task, base: [], head: [], stored: [] };
      pool[part].push({ outcome, score, measures, paid: { tokens: measures.tokens ?? 0, usd: measures.costUsd ?? 0 } });
      pools.set(task, pool);
    }
  return [...pools.values()];
}
