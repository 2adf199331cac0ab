import { describe, expect, test } from "vitest";
import { grades, outcomes, sidesIn, tokens } from "./support.ts";

const sample = (id, values, rest = {}) => ({
  id,
  epoch: 1,
  scores: Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value }])),
  ...rest,
});
const log = (samples, spec = {}, rest = {}) => ({ eval: { task: "quiz", model: "m", ...spec }, samples, ...rest });
const read = async (files, reading) => (await sidesIn(files, ["m"], reading))[0];
const readOne = (one, reading) => read({ "log.json": one }, reading);

describe("the score that counts", () => {
  const samples = [sample(1, { form: "C", facts: "I", parts: { a: 1, b: 0 } })];
  const scores = [
    { scorer: "facts", name: "facts" },
    { scorer: "parts", name: "a" },
  ];

  test.each([
    ["the first", {}, undefined, {}, "passed"],
    ["the first of the results", {}, { scores }, {}, "failed"],
    ["the task's headline", { headline_metric: { scorer: "facts" } }, undefined, {}, "failed"],
    ["the results' headline", { headline_metric: { scorer: "form" } }, { headline: { scorer: "facts" } }, {}, "failed"],
    ["a dictionary's key", { headline_metric: { score: "b" } }, undefined, {}, "failed"],
    ["a dictionary's first result", { headline_metric: { scorer: "parts" } }, { scores }, {}, "passed"],
    ["the first, for a stale headline", { headline_metric: { scorer: "gone" } }, { scores }, {}, "failed"],
    ["the flag's", { headline_metric: { scorer: "form" } }, undefined, { score: ["other", "parts.b"] }, "failed"],
  ])("is %s", async (_, spec, results, reading, outcome) => {
    expect(outcomes(await readOne(log(samples, spec, { results }), reading))).toEqual([outcome]);
  });

  test("is never stood in for by another", async () => {
    const lacking = log([sample(1, { form: "C" }), sample(2, { facts: "I", form: "C" })]);
    expect(outcomes(await readOne(lacking))).toEqual(["error", "failed"]);
  });

  test("is the same on both sides", async () => {
    const files = { "old.json": log(samples), "new.json": log([sample(1, { facts: "C" })]) };
    await expect(sidesIn(files, ["old", "new"])).rejects.toThrow("choose one with --score");
    expect((await sidesIn(files, ["old", "new"], { score: ["facts"] })).map(outcomes)).toEqual([
      ["failed"],
      ["passed"],
    ]);
  });

  test.each([
    [7, "not from 0 to 1"],
    [{ a: 1, b: 0 }, "--score"],
    ["1st", "no number"],
  ])("cannot be %j with no flag", async (value, message) => {
    await expect(readOne(log([sample(1, { s: value })]))).rejects.toThrow(message);
  });

  test("needs no threshold if it is from 0 to 1", async () => {
    const graded = log(["C", "P", "I", "N", 0.95].map((s, id) => sample(id, { s })));
    expect(grades(await readOne(graded))).toEqual([["passed", 1], ...[0.5, 0, 0, 0.95].map((s) => ["failed", s])]);
  });

  test("may be unclear in a log that was not named", async () => {
    const files = { "old.json": log(samples), "other.json": log([sample(1, { s: 5 })]) };
    expect((await sidesIn(files, ["old"])).map(outcomes)).toEqual([["passed"]]);
  });
});

test.each([
  [{ scores: { s: { value: "I", reason: "grader_failed" } } }, {}, "error"],
  [{ scores: { s: { value: null, reason: "excluded" } } }, {}, "error"],
  [{ scores: { s: { value: null, reason: "refusal" } } }, {}, "failed"],
  [{ invalidation: { author: "a" } }, {}, "error"],
  [{ error: { message: "boom" } }, {}, "error"],
  [{ error: { message: "boom" } }, { score_on_error: true }, "passed"],
])("a sample with %j, in a run with %j, is %s", async (rest, config, outcome) => {
  expect(outcomes(await readOne(log([sample(1, { s: "C" }, rest)], { config })))).toEqual([outcome]);
});

describe("a run that stopped early", () => {
  const spec = (task_id, day) => ({
    task_id,
    created: `2026-01-0${day}T00:00:00Z`,
    dataset: { sample_ids: [1, 2, 3] },
  });
  const done = sample(1, { s: "C" }, { uuid: "u" });
  const stopped = log([done, sample(2, {}, { error: {} })], spec("t", 1), { status: "error" });
  const rest = [sample(2, { s: "I" }), sample(3, { s: "C" })];

  test("lacks a result for each sample that it did not reach", async () => {
    expect(outcomes(await readOne(stopped))).toEqual(["passed", "error", "error"]);
  });

  test("is replaced by its retry", async () => {
    const files = { "a.json": log([done, ...rest], spec("t", 2), { status: "success" }), "b.json": stopped };
    expect(outcomes(await read(files))).toEqual(["passed", "failed", "passed"]);
  });

  test("counts beside another run, but for the samples that were copied", async () => {
    const files = { "a.json": log([done, ...rest], spec("other", 2), { status: "success" }), "b.json": stopped };
    expect(outcomes(await read(files))).toEqual(["passed", "failed", "passed", "error", "error"]);
  });
});

const call = (total_tokens) => ({ event: "model", output: { usage: { total_tokens } } });

test.each([
  ["in a span", 110, { events: [call(10), { event: "span_begin", type: "scorers" }, call(100)] }],
  ["in a step", 110, { events: [{ event: "step", type: "scorer" }, call(100)] }],
  ["by its role", 110, { role_usage: { grader: { total_tokens: 100 } } }],
  ["added after the run", 10, { events: [call(10), { event: "span_begin", type: "scorers" }, call(100)] }],
  ["absent, and the answer cached", 0, { events: [call(10)] }],
])("tokens are the agent's own, with a grader %s", async (_, total_tokens, rest) => {
  const graded = sample(1, { s: "C" }, { model_usage: { m: { total_tokens } }, ...rest });
  expect(tokens(await readOne(log([graded])))).toEqual([10]);
});
