import fc from "fast-check";
import { expect, test } from "vitest";
import { gateSchema } from "../../src/domain/policy/gate-rules.ts";
import { judgeTrials } from "../../src/gate/judge.ts";
import { criticalValue, studentCriticalValue, studentPValue, tailAbove } from "../../src/stats/distributions.ts";
import { seededRandom } from "../../src/stats/random.ts";
import { compareFigure, SAME_TASKS } from "../../src/stats/scorecard.ts";

const figure = (quantile) => ({ metric: "tokens", unit: "tokens", better: "lower", quantile });
const compare = (base, head, quantile) => compareFigure(figure(quantile), { base, head }, SAME_TASKS);
const trials = (task, passed, failed, measures = {}) =>
  Array.from({ length: passed + failed }, (_, index) => ({
    task,
    outcome: index < passed ? "passed" : "failed",
    measures,
  }));
const rules = gateSchema.parse({});

test("the normal distribution agrees with scipy's norm.sf and norm.isf", () => {
  const tails = [
    [-3, 0.9986501019683699],
    [0.5, 0.3085375387259869],
    [2.99, 0.0013948872354922468],
    [3, 0.0013498980316300933],
    [5, 2.866515718791933e-7],
    [9, 1.1285884059538324e-19],
    [30, 4.906713927147908e-198],
  ];
  for (const [z, chance] of tails) expect(tailAbove(z) / chance).toBeCloseTo(1, 10);
  const values = [
    [0.2, 0.8416212335729142],
    [0.025, 1.9599639845400545],
    [1e-5, 4.264890793922825],
    [1e-9, 5.9978070150076865],
  ];
  for (const [chance, z] of values) expect(criticalValue(chance)).toBeCloseTo(z, 7);
});

test("Student's t agrees with scipy's t.sf and t.isf, in far tails and for many degrees of freedom", () => {
  const pValues = [
    [0.5, 1, 0.7048327646991335],
    [-2, 4.5, 0.10825790718112499],
    [200, 8, 4.371851443213925e-16],
    [1.7, 300, 0.09016736731510322],
    [7.2, 1e4, 6.454727949539409e-13],
    [0.1, 1e6, 0.9203443454920432],
    [7.2, 1e6, 6.025457410354053e-13],
  ];
  for (const [t, freedom, pValue] of pValues) expect(studentPValue(t, freedom) / pValue).toBeCloseTo(1, 6);
  const values = [
    [1, 12.706204736174705],
    [4.5, 2.658912347204404],
    [300, 1.967903011261087],
    [1e6, 1.9599663568141072],
  ];
  for (const [freedom, t] of values) expect(studentCriticalValue(0.025, freedom)).toBeCloseTo(t, 6);
});

test("on one task, tests and quantiles agree with scipy's and numpy's", () => {
  const passes = (count) => [Array.from({ length: 40 }, (_, index) => Number(index < count))];
  // chi2_contingency without correction, times (N - 1) / N.
  expect(compare(passes(30), passes(20)).pValue).toBeCloseTo(0.021737598759775423, 12);
  const [base, head] = [[[3, 9, 4, 12, 7, 15, 1, 8, 22, 6]], [[5, 19, 14, 12, 27, 15, 11, 9, 32, 16]]];
  // pearsonr of side and value, times the root of N - 1, against the normal.
  expect(compare(base, head).pValue).toBeCloseTo(0.04168960861021134, 12);
  // quantile with method inverted_cdf.
  expect(compare(base, head, 0.5)).toMatchObject({ base: 7, head: 14 });
  expect(compare(base, head, 0.95)).toMatchObject({ base: 22, head: 32 });
});

test.each([undefined, 0.5, 0.95])(
  "with nothing changed, about one row in twenty is marked at most, for quantile %s",
  (quantile) => {
    const random = seededRandom(1);
    const sizes = Array.from({ length: 60 }, () => Math.exp(4 * random()));
    const side = (count) =>
      sizes.map((size, task) => Array.from({ length: count(task) }, () => -size * Math.log(random())));
    const rows = Array.from({ length: 400 }, () =>
      compare(
        side(() => 5),
        side((task) => 1 + (task % 3)),
        quantile,
      ),
    );
    expect(rows.filter(({ mark }) => mark).length / rows.length).toBeLessThan(0.07);
    const tripled = side(() => 10).map((values) => values.map((value) => 3 * value));
    expect(
      compare(
        side(() => 10),
        tripled,
        quantile,
      ).mark,
    ).toEqual({ favourable: false, strong: true });
  },
);

test("repeating a task's trials does not raise its weight, and a mark agrees with its interval", () => {
  const group = fc.array(fc.nat(50), { minLength: 1, maxLength: 4 });
  const tasks = fc.array(fc.tuple(group, group), { minLength: 1, maxLength: 8 });
  const holds = (pairs, quantile) => {
    const [base, head] = [pairs.map(([before]) => before), pairs.map(([, after]) => after)];
    const row = compare(base, head, quantile);
    expect(compare(base, head.with(0, [...head[0], ...head[0], ...head[0]]), quantile).head).toBeCloseTo(row.head);
    if (row.mark) expect(row.interval.low * row.interval.high).toBeGreaterThan(0);
  };
  fc.assert(fc.property(tasks, fc.constantFrom(undefined, 0.5, 0.95), holds));
});

test("judge weighs tasks equally, and shows times without testing them", () => {
  const base = [...trials("a", 90, 0, { durationS: 1 }), ...trials("b", 0, 10, { durationS: 3 })];
  const head = [...trials("a", 10, 0, { durationS: 2 }), ...trials("b", 0, 90, { durationS: 4 })];
  const { verdict, passRate, scorecard } = judgeTrials({ base, head }, { ...rules, tolerance: 5 });
  expect([verdict, passRate.base, passRate.head]).toEqual(["inconclusive", 0.5, 0.5]);
  expect(scorecard.at(-1)).toEqual({
    metric: "duration",
    unit: "seconds",
    base: expect.closeTo(2),
    head: expect.closeTo(3),
    change: expect.closeTo(1),
    relative: expect.closeTo(0.5),
  });
});

test("judge does not pass a head that lacks tasks, nor block a certain drop well within the tolerance", () => {
  const base = ["a", "b", "c", "d"].flatMap((task) => trials(task, 5000, 0));
  expect(judgeTrials({ base, head: base.filter(({ task }) => task !== "d") }, rules).verdict).toBe("inconclusive");
  const head = ["a", "b", "c", "d"].flatMap((task) => trials(task, 4950, 50));
  expect(judgeTrials({ base, head }, rules).verdict).toBe("pass");
});
