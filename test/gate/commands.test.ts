import { expect, test } from "vitest";
import { benchgate } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

/** Thirty tasks of ten trials, each passed `passes(task)` times. */
const rows = (agent, passes) =>
  Array.from({ length: 300 }, (_, row) => `${agent},t${row % 30},${Number(row / 30 < passes(row % 30))},100`);
const usual = (task) => (task < 20 ? 10 : 5);
const lines = [
  "agent,task,passed,tokens",
  ...rows("old", usual),
  ...rows("same", usual),
  ...rows("worse", (task) => usual(task) - 2),
];
const cwd = scratch({
  "t.csv": lines.join("\n"),
  "policy.yml": "agent: { run: x }\nsuite: s\ngate: { tolerance: 50 }\n",
});
const run = (command, head, ...flags) =>
  benchgate([command, "t.csv", "--base", "old", "--head", head, ...flags], { cwd });

test("judge exits by its verdict, under the rules that it is given", async () => {
  const worse = await run("judge", "worse", "--json");
  expect([worse.exitCode, worse.json.verdict]).toEqual([1, "regression"]);
  expect(worse.json.passRate).toMatchObject({ base: expect.closeTo(5 / 6), head: expect.closeTo(5 / 6 - 0.2) });
  expect(await run("judge", "worse", "--policy", "policy.yml")).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining("Pass"),
  });
  expect(await run("judge", "same", "--tolerance", "0.5")).toMatchObject({ exitCode: 3 });
  expect(await run("judge", "other")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('"old", "same", "worse"'),
  });
});

test("backtest counts outcomes and what they cost, and applies a budget only when asked", async () => {
  const flags = ["--stored", "5", "--runs", "20", "--json"];
  const { json } = await run("backtest", "worse", ...flags);
  expect(json).toMatchObject({
    runs: 20,
    passed: 0,
    blocked: 20,
    inconclusive: 0,
    meanTokens: expect.closeTo(100 * json.meanTrials),
  });
  const capped = await run("backtest", "same", ...flags, "--budget-trials", "10");
  expect(capped.json).toMatchObject({ inconclusive: 20, meanTrials: 10 });
});

test("backtest's table says what the suite blocks by mistake and what it detects", async () => {
  const { stdout } = await run("backtest", "old", "--runs", "10", "--tolerance", "10");
  expect(stdout).toMatch(
    /base unchanged.*\n.*base less 10 points.*\n.*base less 20 points.*\n.*base with one task broken +0\.0% +100\.0%/,
  );
});

test.each(["judge", "backtest", "report"])(
  "%s needs no threshold for scores, and takes the flags that choose among them",
  async (command) => {
    const log = (f1) => {
      const samples = Array.from({ length: 90 }, (_, i) => ({
        id: i % 30,
        scores: { tidy: { value: 0.5 }, f1: { value: f1 } },
      }));
      return JSON.stringify({ eval: { task: "t", model: "m" }, samples });
    };
    const cwd = scratch({ "old.json": log(0.9), "new.json": log(0.6) });
    const read = (...flags) => benchgate([command, ".", "--base", "old", "--head", "new", "--json", ...flags], { cwd });
    const [passes, blocks] =
      command === "backtest"
        ? [
            { inconclusive: 0, blocked: 0 },
            { passed: 0, inconclusive: 0 },
          ]
        : [{ verdict: "pass" }, { verdict: "regression" }];
    expect((await read()).json).toMatchObject(passes);
    expect((await read("--score", "f1")).json).toMatchObject(blocks);
    expect((await read("--score", "f1", "--threshold", "0.8", "--cached-tokens", "included")).json).toMatchObject(
      blocks,
    );
  },
);

test("backtest times a verdict after merges, and takes no missing duration for zero", async () => {
  const timed = (durationOf) => rows("old", usual).map((row, index) => `${row},${durationOf(index % 30)}`);
  const header = "agent,task,passed,tokens,duration_s";
  const files = { all: () => 60, some: (task) => (task < 3 ? 60 : ""), none: () => "" };
  const results = {};
  for (const [name, durationOf] of Object.entries(files)) {
    const cwd = scratch({ "t.csv": [header, ...timed(durationOf)].join("\n") });
    const flags = ["--base", "old", "--head", "old", "--merged", "3", "--slots", "1", "--runs", "10", "--json"];
    results[name] = (await benchgate(["backtest", "t.csv", ...flags], { cwd })).json;
  }
  expect(results.all.meanMinutes).toBeCloseTo(results.all.meanTrials, -1);
  expect(results.some).toEqual(results.all);
  expect(results.none).not.toHaveProperty("meanMinutes");
});
