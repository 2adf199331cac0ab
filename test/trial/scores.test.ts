import fc from "fast-check";
import { expect, test } from "vitest";
import { openSandbox } from "../../src/worker/sandbox/open.ts";
import { applyThreshold } from "../../src/worker/trial/verify/verifier.ts";
import { useRunner } from "./support.ts";

const world = useRunner(() => openSandbox("none"));
const writes = (score) => `echo ${score} > $BENCHGATE_SCORE`;
const gradeOf = async (task) => {
  const { result } = await world.run("true", { judge: "openai/gpt-4o", task });
  return [result.outcome, result.score];
};

test.each([
  ["a score and no threshold", { verify: writes(0.6) }, "passed", 0.6],
  ["a score that is held back", { verify: "true", scored: true }, "passed", 0],
  ["no score to give", { verify: "true" }, "passed", undefined],
  ["a negative score", { verify: writes(-2) }, "passed", 0],
  ["partial credit from a verifier that fails", { verify: `${writes(0.6)}; false` }, "failed", 0.6],
  ["full marks from a verifier that fails", { verify: `${writes(1)}; false` }, "failed", 0],
  ["a failed assertion", { verify: writes(0.9), assertions: [{ file: "absent" }] }, "failed", 0],
  ["a verifier that is cut off", { verify: `${writes(0.9)}; sleep 60`, verifyTimeout: 1 }, "failed", 0],
  ["1 out of 100", { verify: writes(1), threshold: 80 }, "failed", undefined],
])("a trial with %s", async (_, task, outcome, score) => {
  expect(await gradeOf(task)).toEqual([outcome, score]);
});

test.each([
  ["a verifier that gives no score", { verify: "true" }, "passed", 0.75],
  ["a verifier's score", { verify: writes(0.25) }, "passed", 0.5],
  ["a verifier's score that is held back", { verify: "true", scored: true }, "passed", 0.375],
  ["a verifier that fails, so that no judge is asked", { verify: `${writes(0.9)}; false` }, "failed", 0],
])("a rubric beside %s", async (_, task, outcome, score) => {
  world.provider.reply = () => '{"score": 0.75}';
  expect(await gradeOf({ rubric: "It is polite.", ...task })).toEqual([outcome, score]);
});

test("no trial counts for more because its score is missing or lower, or its verifier failed", () => {
  const tenths = fc.integer({ min: -20, max: 30 }).map((n) => n / 10);
  const counts = (spec, passed, score) => {
    const graded = applyThreshold(spec, { passed, score, output: "" });
    return graded.score >= 0 && graded.score <= 1 ? graded.score : Number(graded.passed);
  };
  fc.assert(
    fc.property(fc.option(tenths, { nil: undefined }), tenths, tenths, (threshold, a, b) => {
      const spec = { threshold, scored: true };
      const [low, high] = [Math.min(a, b), Math.max(a, b)];
      expect(counts(spec, true, undefined)).toBe(0);
      expect(counts(spec, true, low)).toBeLessThanOrEqual(counts(spec, true, high));
      if (high < 1) expect(counts(spec, false, low)).toBeLessThanOrEqual(counts(spec, false, high));
      expect(counts(spec, false, a)).toBeLessThanOrEqual(counts(spec, true, a));
    }),
    { numRuns: 1000, seed: 1 },
  );
});
