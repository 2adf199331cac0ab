import { describe, expect, test } from "vitest";
import { grades, outcomes, sidesIn, tokens } from "./support.ts";

const result = (changes = {}) => ({ provider: { id: "a" }, testCase: {}, success: true, failureReason: 0, ...changes });
const output = (...results) => ({ results: { results } });
const read = async (files) => (await sidesIn(files, ["a"]))[0];

const failing = (type, reason, total = 0) => ({
  pass: false,
  score: 0,
  reason,
  assertion: { type },
  tokensUsed: { total },
});
const outage = { ...failing("llm-rubric", "down"), metadata: { graderError: true } };
const wrong = { pass: false, score: 0, assertion: { type: "contains" } };
const right = { pass: true, score: 1 };
const set = (pass, ...members) => [{ pass, componentResults: members }, ...members];

test.each([
  ["a marked outage", [outage, right], undefined, "error"],
  ["an outage that is not marked", [failing("factuality", "socket closed")], undefined, "error"],
  ["an older version's outage", [failing("llm-rubric", "API call error: 500")], undefined, "error"],
  ["an outage in a set", set(false, outage, right), undefined, "error"],
  ["an outage beside a set that passed", [...set(true, wrong, right), outage], undefined, "error"],
  ["an outage and a failure, under a threshold", [outage, wrong], 0.5, "error"],
  ["an outage and a failure", [outage, wrong], undefined, "failed"],
  ["a grader's answer", [failing("factuality", "It disagrees.", 20)], undefined, "failed"],
  ["a grader that counts no tokens", [failing("llm-rubric", "Rude.")], undefined, "failed"],
  ["a score of zero", [failing("context-recall", "Recall 0.00 is < 0.5")], undefined, "failed"],
])("a test that failed with %s", async (_, componentResults, threshold, outcome) => {
  const failed = result({
    success: false,
    failureReason: 1,
    testCase: { threshold },
    gradingResult: { componentResults },
  });
  expect(outcomes(await read({ "out.json": output(failed) }))).toEqual([outcome]);
});

test("an older version's failed call is an error", async () => {
  const failed = result({ success: false, failureReason: undefined, error: "refused" });
  expect(outcomes(await read({ "out.json": output(failed) }))).toEqual(["error"]);
});

test("a test's score counts, unless any result of that test is on another scale", async () => {
  const scored = (description, score) => result({ testCase: { description }, score });
  const broken = result({ success: false, failureReason: 2, score: 0 });
  const trials = await read({ "out.json": output(scored("a", 0.7), scored("b", 0.7), scored("b", 40), broken) });
  expect(grades(trials)).toEqual([
    ["passed", 0.7],
    ["passed", undefined],
    ["passed", undefined],
    ["error", undefined],
  ]);
});

describe("a cached answer", () => {
  const answer = (cached, total) => result({ response: { cached, tokenUsage: { total } } });
  const again = output(answer(true, 5), answer(true, 6));

  test("does not count beside the answer that it repeats", async () => {
    expect(tokens(await read({ "1.json": again, "2.json": output(answer(false, 7)) }))).toEqual([7]);
  });

  test("counts once with no such answer, and keeps its tokens", async () => {
    expect(tokens(await read({ "1.json": again, "2.json": again }))).toEqual([5, 6]);
  });
});

test("a result that was saved twice counts once", async () => {
  const saved = output(result({ id: "1" }), result({ id: "2" }));
  expect(await read({ "1.json": saved, "2.json": saved })).toHaveLength(2);
});
