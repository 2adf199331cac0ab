import { expect, test } from "vitest";
import { setUp } from "../../bench/gate-scenarios.ts";
import { simulate } from "../../src/gate/simulate/simulate.ts";
import { seededRandom } from "../../src/stats/random.ts";
import { flat, kinds, run } from "./running.ts";

const scoring =
  (scoreOf) =>
  ({ side }, { result }) => ({ result: { ...result, score: scoreOf(side) } });

test.each([undefined, 3])("a fall in every score blocks while every task passes, with repeats %s", (repeats) => {
  const finding = run({ base: flat(12, 1), repeats }, { spoil: scoring((side) => (side === "head" ? 0.6 : 1)) });
  expect([finding.verdict, ...kinds(finding)]).toEqual(["regression", "score-fell"]);
  expect(finding.score).toMatchObject({ base: 1, head: expect.closeTo(0.6), change: expect.closeTo(-40) });
  expect(finding.passRate.change).toBe(0);
  expect(finding.tasks[0]).toMatchObject({ movement: "worse", score: { base: 1, head: expect.closeTo(0.6) } });
  expect(finding.scorecard.map(({ metric }) => metric)).toContain("mean-score");
});

test("a suite that has only partial scores is compared by them", () => {
  const verdictAt = (head) => run({ base: flat(12, 0) }, { spoil: scoring((side) => (side === "head" ? head : 0.5)) });
  expect([verdictAt(0.5).verdict, verdictAt(0.3).verdict]).toEqual(["pass", "regression"]);
  expect(verdictAt(0.8).reasons[0]).toEqual({ kind: "gain", score: true });
});

test("higher scores do not excuse a fall in the pass rate", () => {
  const scenario = { base: flat(20, 1), head: flat(20, 0.5) };
  const finding = run(scenario, { spoil: scoring((side) => (side === "head" ? 0.9 : 0.6)) });
  expect([finding.verdict, kinds(finding)[0]]).toEqual(["regression", "pass-rate-fell"]);
});

test("scores that only repeat the outcomes are no second figure", () => {
  const spoil = (_, { result }) => ({ result: { ...result, score: Number(result.outcome === "passed") } });
  expect(run({ base: flat(12, 0.9), rules: { tolerance: 20 } }, { spoil }).score).toBeUndefined();
});

test("two noisy figures share one false-block rate, and a drop in the score alone is caught", () => {
  const runs = 200;
  const shareBlocked = (drop) =>
    Array.from({ length: runs }, (_, seed) => {
      const { start, answer } = setUp({ base: flat(20, 0.8), rules: { tolerance: 12 } }, seed);
      const random = seededRandom(-1 - seed);
      const spoil = scoring((side) => 0.15 + 0.85 * random() - (side === "head" ? drop : 0));
      return simulate(start, (request, trials) => spoil(request, answer(request, trials))).ruling.verdict;
    }).filter((verdict) => verdict !== "pass").length / runs;
  expect(shareBlocked(0)).toBeLessThan(0.08);
  expect(shareBlocked(0.12)).toBeGreaterThan(0.75);
});

test("a small even fall marks the tasks as worse, and scores on another scale are said not to count", () => {
  const even = run(
    { base: flat(5, 1), rules: { tolerance: 22 } },
    { spoil: scoring((side) => (side === "head" ? 0.85 : 1)) },
  );
  expect(even.tasks.map(({ movement }) => movement)).toEqual(Array(5).fill("worse"));
  const percent = run({ base: flat(2, 1) }, { spoil: scoring((side) => (side === "head" ? 20 : 95)) });
  expect(percent.reasons).toContainEqual({ kind: "scores-off-scale", tasks: ["0", "1"] });
});
