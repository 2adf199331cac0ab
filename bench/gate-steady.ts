/** The gate in a repository that merges PRs: its errors, dollars and minutes, and how good its first estimate is. */
import type { Evidence } from "../src/domain/evidence.ts";
import { gateSchema } from "../src/domain/policy/gate-rules.ts";
import type { RecordedTrial, TrialResult } from "../src/domain/trial.ts";
import { estimateOf } from "../src/gate/decide.ts";
import { type Backtest, backtest } from "../src/gate/simulate/backtest.ts";
import { tasksAfterMerge } from "../src/gate/simulate/merges.ts";
import { type SimulatedAgent, simulate } from "../src/gate/simulate/simulate.ts";
import { meanOf, sumOf } from "../src/stats/numbers.ts";
import { seededRandom } from "../src/stats/random.ts";
import { lowered, mixed, normal, suiteOf, TRIAL_SPREAD } from "./gate-scenarios.ts";
import { allowed, holdTo } from "./targets.ts";

const TASKS = 90;
const SUITES = 8;
const MERGED = 30;
const FIXED_REPEATS = 5;
const ROWS_A_TASK = 100;
const RULES = gateSchema.parse({});
// These are about what WolfBench's trials of Terminal-Bench 2.0 show. Spreads are standard deviations of logarithms.
const USD_A_TRIAL = 1;
const COST_SPREAD = 1.2;
const SECONDS = { median: 350, withCost: 0.7, spread: 0.9, trialSpread: 0.35, most: 3600 };

type TimedSuite = Record<"rates" | "usd" | "seconds", number[]>;

function timedSuite(seed: number): TimedSuite {
  const random = seededRandom(-seed);
  const { rates, tokens } = suiteOf(TASKS, mixed, COST_SPREAD, seed);
  const median = Math.exp(meanOf(tokens, Math.log));
  return {
    rates,
    usd: tokens.map((each) => (USD_A_TRIAL * each) / meanOf(tokens, Number)),
    seconds: tokens.map(
      (each) => SECONDS.median * (each / median) ** SECONDS.withCost * Math.exp(SECONDS.spread * normal(random)),
    ),
  };
}

function trialOf({ usd, seconds }: TimedSuite, task: number, isPass: boolean, random: () => number): TrialResult {
  const costUsd = (usd[task] ?? 0) * Math.exp(TRIAL_SPREAD * normal(random) - TRIAL_SPREAD ** 2 / 2);
  const durationS = Math.min(SECONDS.most, (seconds[task] ?? 0) * Math.exp(SECONDS.trialSpread * normal(random)));
  const paid = { usd: costUsd, tokens: 1e6 * costUsd };
  return { outcome: isPass ? "passed" : "failed", measures: { costUsd, durationS, tokens: paid.tokens }, paid };
}

/** Each task passes in a whole number of rows. The remainders are carried over, so the suite's rate stays as it is. */
function rowsOf(suite: TimedSuite, rates: number[], random: () => number): RecordedTrial[] {
  let carried = 0;
  return rates.flatMap((rate, task) => {
    const passes = Math.min(ROWS_A_TASK, Math.max(0, Math.round(rate * ROWS_A_TASK + carried)));
    carried += rate * ROWS_A_TASK - passes;
    return Array.from({ length: ROWS_A_TASK }, (_, row) => ({
      agent: "",
      task: String(task),
      ...trialOf(suite, task, row < passes, random),
    }));
  });
}

/** Five fresh trials for each task and side, each started as soon as a slot is free. */
function fixedDesignMinutes(suite: TimedSuite, slots: number, random: () => number): number {
  const busyUntil = Array<number>(slots).fill(0);
  for (let turn = 0; turn < 2 * FIXED_REPEATS * TASKS; turn++) {
    const free = Math.min(...busyUntil);
    busyUntil[busyUntil.indexOf(free)] = free + (trialOf(suite, turn % TASKS, true, random).measures.durationS ?? 0);
  }
  return Math.max(...busyUntil) / 60;
}

type Change = (rates: number[]) => number[];
const same: Change = (rates) => rates;
const less =
  (points: number): Change =>
  (rates) =>
    lowered(rates, points);
const oneBroken: Change = (rates) =>
  rates.with(
    rates.findIndex((rate) => rate >= 0.98),
    0,
  );
/** All that the tasks which base hardly passes can lose, and the rest of 5 points from the others. */
const hidden: Change = (rates) => {
  const rest = rates.map((rate) => (rate < 0.12 ? 0 : rate));
  return lowered(rest, 5 - 100 * (meanOf(rates, Number) - meanOf(rest, Number)));
};

interface SteadyScenario extends Partial<Record<"base" | "head" | "stored", Change>> {
  slots?: number;
}

/** Means over the suites. Rates are in percent. */
function measured(scenario: SteadyScenario, runs: number): Record<"passed" | "blocked" | "usd" | "minutes", number> {
  const { base = same, head = same, stored = same, slots } = scenario;
  const results = Array.from({ length: SUITES }, (_, index) => {
    const [suite, random] = [timedSuite(index + 1), seededRandom(index)];
    const rows = (change: Change): RecordedTrial[] => rowsOf(suite, change(suite.rates), random);
    const trials = { base: rows(base), head: rows(head), stored: rows(stored) };
    const count = Math.ceil(runs / SUITES);
    return backtest({ trials, stored: 0, merged: MERGED, slots, runs: count, seed: index, rules: RULES });
  });
  const mean = (read: (result: Backtest) => number): number => meanOf(results, read);
  return {
    passed: mean((result) => (100 * result.passed) / result.runs),
    blocked: mean((result) => (100 * result.blocked) / result.runs),
    usd: mean((result) => result.meanUsd),
    minutes: mean((result) => result.meanMinutes ?? 0),
  };
}

export function steady(runs: number): void {
  const fixedUsd = 2 * FIXED_REPEATS * TASKS * USD_A_TRIAL;
  for (const [slots, sooner] of [
    [20, 4],
    [200, 1],
  ] as const) {
    const { usd, minutes, blocked } = measured({ slots }, runs);
    const seeds = Array.from({ length: SUITES }, (_, index) => index + 1);
    const fixedMinutes = meanOf(seeds, (seed) => fixedDesignMinutes(timedSuite(seed), slots, seededRandom(seed)));
    const figures = (dollars: number, time: number): string => `$${dollars.toFixed(0)} and ${time.toFixed(0)} min`;
    console.log(`A harmless PR after ${MERGED} merges, with ${slots} slots: ${figures(usd, minutes)}`);
    console.log(`  five repeats take ${figures(fixedUsd, fixedMinutes)}`);
    holdTo("  cheaper", fixedUsd / usd, { atLeast: 8 }, "x");
    holdTo("  sooner", fixedMinutes / minutes, { atLeast: sooner }, "x");
    holdTo("  blocked", blocked, allowed(0.01, runs), "%");
  }
  const harmful: [string, SteadyScenario, number][] = [
    ["5-point drops", { head: less(5) }, 0.2],
    ["5-point drops that hide all they can in deferred tasks", { head: hidden }, 0.2],
    ["single broken tasks", { head: oneBroken }, 0.05],
    ["10-point drops, with a history 30 points too low", { head: less(10), stored: less(30) }, 0.1],
  ];
  for (const [name, scenario, rate] of harmful) {
    const { passed, usd } = measured(scenario, runs);
    holdTo(`${name} passed, at $${usd.toFixed(0)} each`, passed, allowed(rate, runs), "%");
  }
  const offset = measured({ head: less(10), stored: less(10) }, runs).passed;
  console.log(`10-point drops passed, with a history just as much too low: ${offset.toFixed(1)}% (no target)`);
  const { blocked } = measured({ base: less(8), head: less(8) }, runs);
  holdTo("harmless PRs blocked, with a history 8 points too high", blocked, allowed(0.05, runs), "%");
}

/** Each PR of a chain is estimated before it runs. The first has no history, and is given the mean trial's figures. */
export function estimates(runs: number): void {
  const ratios: Record<"trials" | "usd" | "minutes", number[]> = { trials: [], usd: [], minutes: [] };
  for (let seed = 1; ratios.usd.length < runs; seed++) {
    const [suite, random] = [timedSuite(seed), seededRandom(seed)];
    const answer: SimulatedAgent = ({ task }) => ({
      result: trialOf(suite, Number(task), random() < (suite.rates[Number(task)] ?? 0), random),
    });
    const assumed = { costUsd: USD_A_TRIAL, durationS: meanOf(suite.seconds, (each) => Math.min(each, SECONDS.most)) };
    let tasks: Evidence["tasks"] = suite.rates.map((_, task) => ({ name: String(task) }));
    for (let pull = 0; pull < MERGED; pull++) {
      const start = { tasks, trials: [], rules: RULES, seed: 100 * seed + pull, slots: 20, assumed };
      const [{ trials, usd = 0, minutes = 0 }, run] = [estimateOf(start), simulate(start, answer)];
      ratios.trials.push(run.paid.trials / trials);
      ratios.usd.push(run.paid.usd / usd);
      ratios.minutes.push(run.minutes / minutes);
      tasks = tasksAfterMerge(start, run);
    }
  }
  for (const [unit, all] of Object.entries(ratios)) {
    const [low, high] = [sumOf(all, (ratio) => Number(ratio > 2)), sumOf(all, (ratio) => Number(ratio < 0.5))];
    const name = `first estimates of ${unit} within a factor of two (${low} too low and ${high} too high, of ${all.length})`;
    holdTo(name, 100 * (1 - (low + high) / all.length), { atLeast: 90 }, "%");
  }
}
