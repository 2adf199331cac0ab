import { expect, test } from "vitest";
import { lowered, measure, mixed, suiteOf } from "../../bench/gate-scenarios.ts";
import { historyLength, newestTrials } from "../../src/gate/history.ts";

test("a history keeps each task's newest trials, and more of them in a small suite", () => {
  expect([5, 100, 10_000].map(historyLength)).toEqual([200, 50, 5]);
  const trials = Array.from({ length: 9 }, (_, id) => ({ id, task: id === 0 ? "rare" : "usual" }));
  expect(newestTrials(trials, 10_000).map(({ id }) => id)).toEqual([0, 4, 5, 6, 7, 8]);
});

const base = suiteOf(50, mixed, 1, 3);
const scenario = { base, stored: 30, rules: { tolerance: 7 } };

test("a long history halves the cost of a harmless PR, and still catches a drop of the tolerance", () => {
  expect(measure(scenario, 80).tokens).toBeLessThan(measure({ ...scenario, stored: 0 }, 80).tokens / 2);
  expect(measure({ ...scenario, head: { rates: lowered(base.rates, 7) } }, 150).passes).toBeLessThan(0.26);
});

test("one that is too high blocks few harmless PRs, and one that is far too low hides no drop", () => {
  const sunk = { ...base, rates: lowered(base.rates, 12) };
  expect(measure({ ...scenario, base: sunk, old: base.rates }, 120).blocks).toBeLessThan(0.09);
  expect(measure({ ...scenario, head: sunk, old: lowered(base.rates, 35) }, 60).blocks).toBeGreaterThan(0.85);
});
