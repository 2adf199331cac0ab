import { describe, expect, test } from "vitest";
import { grades, outcomes, sidesIn, tokens } from "./support.ts";

const result = (changes = {}) => ({
  task_name: "fix",
  agent_info: { name: "coder", version: "1" },
  verifier_result: { rewards: { reward: 1 } },
  ...changes,
});
const rewarded = (rewards) => result({ verifier_result: { rewards } });
const used = (input, cache, output = 1) => ({ n_input_tokens: input, n_cache_tokens: cache, n_output_tokens: output });
const job = (name, ...results) => Object.fromEntries(results.map((each, at) => [`${name}/${at}/result.json`, each]));
const spending = (name, ...uses) => job(name, ...uses.map((agent_result) => result({ agent_result })));
const read = async (files, reading) => (await sidesIn(files, ["coder"], reading))[0];

describe("cached tokens", () => {
  test("are counted once, whichever way a job logs them", async () => {
    expect(tokens(await read(spending("a", used(100, 80), used(100, 100))))).toEqual([101, 101]);
    expect(tokens(await read(spending("a", used(100, 80), used(10, 500))))).toEqual([181, 511]);
  });

  test("are counted in each step", async () => {
    const step_results = [{ agent_result: used(900, 0) }, { agent_result: used(5, 50) }];
    expect(tokens(await read(job("a", result({ step_results }))))).toEqual([957]);
  });

  test("need a flag where one agent's jobs may differ", async () => {
    const files = { ...spending("a", used(10, 500)), ...spending("b", used(100, 80)) };
    await expect(read(files)).rejects.toThrow("--cached-tokens");
    expect(tokens(await read(files, { cachedTokens: "included" }))).toEqual([511, 101]);
    expect(tokens(await read(files, { cachedTokens: "separate" }))).toEqual([511, 181]);
  });

  test("of one agent say nothing of another's", async () => {
    const newer = result({ agent_info: { name: "coder", version: "2" }, agent_result: used(100, 80) });
    expect(tokens(await read({ ...spending("a", used(10, 500)), ...job("b", newer) }))).toEqual([511, 101]);
  });
});

test("zero tokens and a zero price were not measured", async () => {
  const [trial] = await read(spending("a", { ...used(0, 0, 0), cost_usd: 0 }));
  expect(trial.measures).toEqual({});
});

test.each([
  [{ reward: 1, style: 0.2 }, {}, "passed"],
  [{ solved: 0 }, {}, "failed"],
  [{ built: 1, tested: 1 }, {}, "passed"],
  [{ built: 1, tested: 0 }, { score: ["tested"] }, "failed"],
  [{ reward: 0.8 }, { threshold: 0.8 }, "passed"],
  [{ reward: 0.8 }, { threshold: 1 }, "failed"],
  [{ reward: null }, {}, "error"],
  [{}, {}, "error"],
])("the rewards %j, read with %j, have %s", async (rewards, reading, outcome) => {
  expect(outcomes(await read(job("a", rewarded(rewards)), reading))).toEqual([outcome]);
});

test.each([
  [{ built: 1, tested: 0 }, {}, '"built", "tested"; choose the one that counts with --score'],
  [{ built: 0.8, tested: 0.5 }, {}, "--score"],
  [{ reward: 40 }, {}, "--threshold"],
  [{ reward: 1 }, { score: ["rewrad"] }, 'Give --score one of "reward"'],
])("the rewards %j, read with %j, are refused", async (rewards, reading, message) => {
  await expect(read(job("a", rewarded(rewards)), reading)).rejects.toThrow(message);
});

test.each([
  [{ reward: 0.8 }, {}, "failed", 0.8],
  [{ reward: 0.8 }, { threshold: 0.5 }, "passed", 0.8],
  [{ reward: -1 }, { threshold: 0.5 }, "failed", 0],
  [{ reward: 1 }, { threshold: 80 }, "failed", undefined],
  [{ built: 0.8, tested: 0.6 }, { score: ["tested"] }, "failed", 0.6],
  [{ built: 0.8, tested: 0.6 }, { threshold: 0.5 }, "passed", undefined],
])("the rewards %j, read with %j, have %s with the score %s", async (rewards, reading, outcome, score) => {
  expect(grades(await read(job("a", rewarded(rewards)), reading))).toEqual([[outcome, score]]);
});

test.each([
  ["OwnError", undefined, { reward: 1 }, "error"],
  ["OwnError", true, { reward: 1 }, "passed"],
  ["OwnError", true, null, "error"],
  ["AgentTimeoutError", true, null, "failed"],
  ["AgentTimeoutError", false, { reward: 0 }, "error"],
])("%s, where Harbor says that a reward counts: %s, and %j, is %s", async (exception_type, valid, rewards, outcome) => {
  const exception_info = { exception_type, policy: valid === undefined ? undefined : { has_valid_reward: valid } };
  expect(outcomes(await read(job("a", { ...rewarded(rewards), exception_info })))).toEqual([outcome]);
});

test("jobs are found at any depth, and told apart by their path", async () => {
  const files = {
    ...job("x/y/z/old/run", result()),
    ...job("x/y/z/new/run", rewarded({ reward: 0 })),
    "x/y/z/data.json": [{ a: 1 }],
  };
  expect((await sidesIn(files, ["old", "x/y/z/new/run"])).map(outcomes)).toEqual([["passed"], ["failed"]]);
});

test.each(["trial.log", "verifier/out", "agent/out", "steps/one/out"])(
  "nothing is read in an unfinished trial that has %s",
  async (path) => {
    const unfinished = { "a/t/config.json": {}, [`a/t/${path}`]: "", ...job("a/t/artifacts", result()) };
    expect(outcomes(await read({ ...job("a", rewarded({ reward: 0 })), ...unfinished }))).toEqual(["failed"]);
  },
);

test("a copy of a job adds nothing, and the latest regrade replaces its source", async () => {
  const source = result({ id: "1" });
  expect(await read({ ...job("a", source), ...job("backup/a", source) })).toHaveLength(1);
  const regrade = (id, reward, finished_at) => ({
    ...rewarded({ reward }),
    id,
    finished_at,
    config: { source_trial: { trial_id: "1" } },
  });
  const regrades = job("b", regrade("2", 0, "2026-02-02T00:00:00Z"), regrade("3", 1, "2026-01-01T00:00:00Z"));
  expect(outcomes(await read({ ...job("a", source), ...regrades, ...job("b/.sources", result()) }))).toEqual([
    "failed",
  ]);
});
