import { expect, test } from "vitest";
import { measure, mixed, setUp, suiteOf } from "../../bench/gate-scenarios.ts";
import { grantFor } from "../../src/gate/budget.ts";
import { decide, estimateOf } from "../../src/gate/decide.ts";
import { simulate } from "../../src/gate/simulate/simulate.ts";
import { toleranceOf } from "../../src/gate/tolerance.ts";
import { flat, run } from "./running.ts";

test("the default tolerance follows the number of tasks, and is 5 from about 90 up", () => {
  const sizes = [1, 5, 12, 48, 90, 10_000];
  expect(sizes.map((size) => toleranceOf({ tolerance: "auto" }, size))).toEqual([50, 22, 14, 7, 5, 5]);
  expect(toleranceOf({ tolerance: 5 }, 5)).toBe(5);
});

test.each([5, 12, 30])("with it, a harmless PR on %i mixed tasks takes at most 8 trials a task", (size) => {
  const rules = { tolerance: "auto" };
  const suites = Array.from({ length: 8 }, (_, seed) => suiteOf(size, mixed, 1, seed + 1));
  const trials = suites.reduce((sum, base) => sum + measure({ base, rules }, 25).trials, 0);
  expect(trials / suites.length / size).toBeLessThan(8);
  expect(run({ base: suites[0], rules }).method.tolerance).toBe(toleranceOf(rules, size));
});

test("a budget that cannot reach a verdict is not used up, unless someone asks again", () => {
  const { start, answer } = setUp({ base: flat(20, 0.5), rules: { tolerance: 2 } }, 1);
  const early = simulate(start, answer, { trials: 1000 });
  expect(early.ruling).toMatchObject({ verdict: "inconclusive", reasons: [{ ranOut: "trials", early: true }] });
  expect(early.paid.trials).toBeLessThan(100);
  const { finding } = decide({ ...start, trials: early.trials, left: { trials: 900, usd: 100, minutes: 60 } });
  expect(finding.reasons[0].more.trials).toBeGreaterThan(2700);
  expect(simulate({ ...start, spendsAll: true }, answer, { trials: 1000 }).paid.trials).toBe(1000);
});

test("such a budget still blocks a collapse", () => {
  const { start, answer } = setUp({ base: flat(20, 0.9), head: flat(20, 0.05), rules: { tolerance: 1 } }, 1);
  expect(simulate(start, answer, { trials: 200 }).ruling.verdict).toBe("regression");
});

test("more grants twice what the targets need, and at least the policy's budget", () => {
  const needing = (more) => ({ reasons: [{ kind: "too-little-evidence", more }] });
  const targets = [needing({ trials: 400, usd: 150, minutes: 20 }), needing({ trials: 100, usd: 50 }), { reasons: [] }];
  expect(grantFor({ targets }, { usd: 100, trials: 3000, minutes: 30 })).toEqual({
    usd: 400,
    trials: 3000,
    minutes: 40,
  });
});

test("an estimate prices trials by the history, by what is assumed where there is none, and is nothing once decided", () => {
  const base = flat(30, 1);
  const warm = setUp({ base, stored: 5 }, 1);
  const { trials, paid } = simulate(warm.start, warm.answer);
  const ratio = estimateOf(warm.start).tokens / paid.tokens;
  expect([ratio > 0.5, ratio < 2]).toEqual([true, true]);
  expect(estimateOf({ ...warm.start, trials })).toEqual({ trials: 0 });
  const cold = estimateOf({ ...setUp({ base }, 1).start, slots: 1, assumed: { costUsd: 2, durationS: 60 } });
  expect(cold).toMatchObject({ usd: 2 * cold.trials, minutes: expect.closeTo(cold.trials, 1) });
});
