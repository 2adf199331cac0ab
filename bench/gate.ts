/** The gate's error rates and savings on simulated suites, the time of one decision, and `judge` on a million rows. */
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { decide } from "../src/gate/decide.ts";
import { historyLength } from "../src/gate/history.ts";
import { simulate } from "../src/gate/simulate/simulate.ts";
import { toleranceOf } from "../src/gate/tolerance.ts";
import { trialsCsv } from "../src/results/write.ts";
import { criticalValue } from "../src/stats/distributions.ts";
import { meanOf, sumOf } from "../src/stats/numbers.ts";
import { seededRandom } from "../src/stats/random.ts";
import { alarmRate } from "./gate-decline.ts";
import { DIFFERENCES, lowered, measure, mixed, type Suite, setUp, suiteOf } from "./gate-scenarios.ts";
import { estimates, steady } from "./gate-steady.ts";
import { allowed, holdTo, percentile, timed } from "./targets.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "500" } },
});
const runs = Number(values.runs);
const USUAL = suiteOf(90, mixed, 1.3, 3);
const EQUAL_COST = suiteOf(90, mixed, 0, 3);

function rates(): void {
  const suites: [string, Suite][] = [
    ["90 mixed tasks", USUAL],
    ["90 of equal cost", EQUAL_COST],
    ["500 mixed", suiteOf(500, mixed, 1.3, 3)],
    ["12 mixed", suiteOf(12, mixed, 1.3, 3)],
    ["5 mixed", suiteOf(5, mixed, 1.3, 3)],
    ["1 at 80%", suiteOf(1, () => 0.8, 0)],
    ["30 that always pass", suiteOf(30, () => 1, 1.3, 3)],
    ["30 near 50%", suiteOf(30, (random) => 0.45 + random() / 10, 1.3, 3)],
    ["60 at 8%", suiteOf(60, () => 0.08, 1.3, 3)],
  ];
  for (const [name, base] of suites)
    for (const stored of [0, 5]) {
      const count = base.rates.length > 100 ? Math.ceil(runs / 4) : runs;
      const same = measure({ base, stored }, count);
      const dropped = measure({ base, head: { rates: lowered(base.rates, 5) }, stored }, count);
      console.log(
        `${name}, ${stored} stored: a harmless PR takes ${same.trials.toFixed(0)} trials, saving ${same.saving.toFixed(1)}x`,
      );
      holdTo("  harmless PRs blocked", 100 * same.blocks, allowed(0.05, count), "%");
      holdTo("  5-point drops passed", 100 * dropped.passes, allowed(0.2, count), "%");
    }
}

/** With the default tolerance and nothing stored. Each size is the mean over several suites, since they differ widely. */
function small(): void {
  const SUITES = 10;
  const rules = { tolerance: "auto" } as const;
  for (const size of [5, 12, 25, 50]) {
    const tolerance = toleranceOf(rules, size);
    const bases = Array.from({ length: SUITES }, (_, seed) => suiteOf(size, mixed, 1.3, seed + 1));
    const same = bases.map((base) => measure({ base, rules }, runs / SUITES));
    const dropped = bases
      .filter(({ rates }) => 100 * meanOf(rates, Number) >= tolerance)
      .map((base) => measure({ base, head: { rates: lowered(base.rates, tolerance) }, rules }, runs / SUITES));
    console.log(`${size} mixed tasks, at a tolerance of ${tolerance}:`);
    holdTo("  trials a task for a harmless PR", meanOf(same, ({ trials }) => trials) / size, { atMost: 8 });
    holdTo("  harmless PRs blocked", 100 * meanOf(same, ({ blocks }) => blocks), allowed(0.05, runs), "%");
    holdTo("  drops of the tolerance passed", 100 * meanOf(dropped, ({ passes }) => passes), allowed(0.2, runs), "%");
  }
}

/**
 * How often the field's usual design blocks: five fresh trials for each task and side, and a one-sided z test at 5% on
 * the suite's pass rate, with the variance within tasks.
 */
function fiveRepeatsBlock(base: number[], head: number[]): number {
  const REPEATS = 5;
  const random = seededRandom(1);
  const draw = (rate: number): number => Array.from({ length: REPEATS }, random).filter((value) => value < rate).length;
  let blocks = 0;
  for (let run = 0; run < runs; run++) {
    const [before, after] = [base.map(draw), head.map(draw)];
    const variance = sumOf([...before, ...after], (passes) => (passes * (REPEATS - passes)) / (REPEATS - 1));
    if (sumOf(before, Number) - sumOf(after, Number) > criticalValue(0.05) * Math.sqrt(variance)) blocks++;
  }
  return blocks / runs;
}

/** The gate beside five fresh repeats a side: what a harmless PR costs, and what each design catches. */
function savings(): void {
  const suites = [
    { name: "90 mixed tasks", base: USUAL, targets: { 0: 2, 5: 4 } },
    { name: "90 of equal cost", base: EQUAL_COST, targets: { 0: 1.5, 5: 2.5 } },
  ];
  for (const { name, base, targets } of suites) {
    const reliable = base.rates.findIndex((rate) => rate >= 0.95);
    const changes = [
      { change: "one broken task", rates: base.rates.with(reliable, 0), promised: 0.9 },
      { change: "a 5-point drop", rates: lowered(base.rates, 5), promised: 0.8 },
    ];
    for (const stored of [0, 5] as const) {
      console.log(`${name}, ${stored} stored:`);
      const { saving } = measure({ base, stored }, runs);
      holdTo("  fewer tokens than five repeats, on a harmless PR", saving, { atLeast: targets[stored] }, "x");
      for (const { change, rates, promised } of changes) {
        const { blocks } = measure({ base, head: { rates }, stored }, runs);
        const plain = (100 * fiveRepeatsBlock(base.rates, rates)).toFixed(1);
        const atLeast = 100 - allowed(1 - promised, runs).atMost;
        holdTo(`  ${change}, which five repeats catch ${plain}% of the time`, 100 * blocks, { atLeast }, "%");
      }
    }
  }
}

function coverage(): void {
  for (const drop of [0, 2.5, 5, 10]) {
    let missed = 0;
    for (let seed = 0; seed < runs; seed++) {
      const { start, answer } = setUp({ base: USUAL, head: { rates: lowered(USUAL.rates, drop) }, stored: 5 }, seed);
      const decision = decide({ ...start, trials: simulate(start, answer).trials });
      const interval = decision.kind === "done" ? decision.finding.passRate?.interval : undefined;
      if (!interval || interval.low > -drop || interval.high < -drop) missed++;
    }
    holdTo(`intervals that miss a true drop of ${drop}`, (100 * missed) / runs, allowed(0.05, runs), "%");
  }
}

function replay(): void {
  const scenario = { base: USUAL, stored: 5 };
  const withoutReplay = measure(scenario, runs).tokens;
  const targets = { never: 20, byChance: 10, inAFifth: 3, atOnce: 0.9 };
  for (const name of ["never", "byChance", "inAFifth", "atOnce"] as const) {
    const { tokens, blocks } = measure({ ...scenario, differsAt: DIFFERENCES[name] }, runs);
    holdTo(`fewer live tokens where head differs ${name}`, withoutReplay / tokens, { atLeast: targets[name] }, "x");
    holdTo("  harmless PRs blocked", 100 * blocks, allowed(0.05, runs), "%");
  }
  const inAFifth = {
    head: { rates: lowered(USUAL.rates, 5, (task) => task % 5 === 0) },
    differsAt: DIFFERENCES.inAFifth,
  };
  for (const [name, change] of Object.entries({
    "in a fifth of the tasks": inAFifth,
    "in a fifth, with stored trials 10 points too low": { ...inAFifth, old: lowered(USUAL.rates, 10) },
    "late in every task": { head: { rates: lowered(USUAL.rates, 5) }, differsAt: () => 15 },
  }))
    holdTo(
      `replayed 5-point drops passed, ${name}`,
      100 * measure({ ...scenario, ...change }, runs).passes,
      allowed(0.2, runs),
      "%",
    );
}

function decline(): void {
  holdTo("alarms after ten 2-point PRs", 100 * alarmRate(2, runs / 2), { atLeast: 90 }, "%");
  holdTo("alarms on a steady branch", 100 * alarmRate(0, runs), { atMost: 2 }, "%");
}

/** The slowest of an assessment's decisions with a full history, each timed as the median of several. The last one builds the finding. */
async function decisions(): Promise<void> {
  for (const [size, atMost] of [
    [100, 5],
    [10_000, 100],
  ] as const) {
    const { start, answer } = setUp({ base: suiteOf(size, mixed, 1.3), stored: historyLength(size) }, 1);
    const { trials } = simulate(start, answer);
    const ends = [...trials.keys(), trials.length].filter(
      (end) => trials[end]?.request?.round !== trials[end - 1]?.request?.round,
    );
    const times: number[] = [];
    for (const end of ends) {
      const evidence = { ...start, trials: trials.slice(0, end) };
      const each: number[] = [];
      for (let count = 0; count < (size > 100 ? 5 : 50); count++) each.push(await timed(() => decide(evidence)));
      times.push(percentile(each, 0.5));
    }
    holdTo(`slowest decision on ${size} tasks`, Math.max(...times), { atMost }, " ms");
  }
}

async function judge(): Promise<void> {
  const random = seededRandom(1);
  const rows = Array.from({ length: 1e6 }, (_, row) => ({
    agent: row % 2 ? "head" : "base",
    task: `task-${(row >> 1) % 1000}`,
    outcome: random() < 0.6 ? ("passed" as const) : ("failed" as const),
    measures: {
      tokens: Math.ceil(1e6 * random()),
      costUsd: Math.ceil(1e4 * random()) / 1e4,
      toolCalls: row % 40,
      durationS: Math.ceil(1e4 * random()) / 10,
    },
  }));
  const folder = mkdtempSync(join(tmpdir(), "benchgate-bench-"));
  try {
    const file = join(folder, "trials.csv");
    writeFileSync(file, [...trialsCsv(rows)].join(""));
    const peak = "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";
    const main = join(import.meta.dirname, "../dist/cli/main.js");
    const started = performance.now();
    const { status, stderr } = spawnSync(
      process.execPath,
      ["--import", peak, main, "judge", file, "--base", "base", "--head", "head"],
      { encoding: "utf8" },
    );
    if (status !== 0) throw new Error(`judge failed; run \`npm run build\` first.\n${stderr}`);
    holdTo("judge on a million rows", (performance.now() - started) / 1000, { atMost: 10 }, " s");
    holdTo("its peak memory", Number(stderr) / 1024, { atMost: 500 }, " MB");
  } finally {
    rmSync(folder, { recursive: true });
  }
}

console.log("Every agent here is simulated.");
const parts = { decisions, judge, rates, small, savings, steady, estimates, coverage, replay, decline };
for (const [name, part] of Object.entries(parts))
  if (positionals.length === 0 || positionals.includes(name)) await part(runs);
