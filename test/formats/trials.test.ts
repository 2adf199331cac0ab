import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateRawSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readTrials } from "../../src/results/read.ts";
import { trialsCsv, trialsJsonLines } from "../../src/results/write.ts";
import { InputError } from "../../src/util/errors.ts";
import { scratch } from "../support/scratch.ts";

async function read(name, content, agent = "a") {
  const file = join(scratch(), name);
  writeFileSync(file, content);
  return (await readTrials([file], [agent])).get(agent);
}

const outcomes = (trials) => trials.map(({ outcome }) => outcome);
const CLEAN = [
  { agent: "a", task: "x", outcome: "passed", measures: { tokens: 1200, costUsd: 0.5 } },
  { agent: "a", task: "y", outcome: "error", measures: {} },
];

describe("a trials file", () => {
  test.each(
    Object.entries({
      "t.csv":
        "agent,task,passed,tokens,cost_usd,failure_mode\na,x,1,1200,0.5,agent_timeout\nb,x,0,,,\na,y,,,,infra:Sandbox",
      "excel.csv":
        '\ufeffMy trials;;\r\n\r\nAgent;Task;Passed;Tokens;Cost USD;Failure Mode\r\na;x;TRUE;1 200;0,5;""\r\n;;;;;\r\na;y;FALSE;N/A;;Infra:x\r\n',
      "joined.tsv":
        "task\tagent\tpassed\ttokens\tcost_usd\tfailure_mode\nx\ta\tyes\t1,200\t$0.50\ntask\tagent\tpassed\ttokens\tcost_usd\tfailure_mode\ny\ta\t0\t\t\tinfra:\n",
      "t.jsonl":
        '{"agent":"a","task":"x","passed":true,"tokens":1200,"cost_usd":0.5}\r\n\n{"Agent":"a","task":"y","tokens":NaN,"failure_mode":"infra:x"}',
      "t.json":
        '[{"agent":"a","task":"x","passed":1,"tokens":1200,"cost_usd":0.5},{"agent":"a","task":"y","failure_mode":"infra:x"}]',
    }),
  )("%s gives the clean result", async (name, content) => {
    expect(await read(name, content)).toEqual(CLEAN);
  });

  test.each([
    ["t.csv", "agent,name,passed\n", "t.csv:1: the header lacks task"],
    ["t.csv", "agent,task,passed,Passed\n", "two passed columns"],
    ["t.csv", 'agent,task,passed\na,"x\nx",1\na,y,0.5\n', 't.csv:4: passed is "0.5"'],
    ["t.csv", "agent,task,passed\na,x,\n", "passed and score are both missing"],
    ["t.csv", "agent,task,passed\na,x,y,1\n", "the row has 4 cells"],
    ["t.csv", 'agent,task,passed\na,"x,1\na,y,1\n', "a quote is not closed"],
    ["t.csv", "agent;task;passed;duration_s\na;x;1;1,234\n", "thousands or a fraction"],
    ["t.csv", "agent,task,passed,tokens\na,x,1,-5\n", "use a number of 0 or more"],
    ["t.csv", Buffer.from("\ufeffagent,task,passed\n", "utf16le"), "save it as UTF-8"],
    ["t.csv", "agent,task,passed\nb,x,1\n", 'one of these agents: "b"'],
    ["t.csv", "", "holds no trials"],
    ["t.jsonl", '{"agent":"a","task":"x","passed":1}\n{"agent":', "t.jsonl:2: not one whole JSON object"],
    ["t.json", '[{"agent":"a","task":"x","passed":1},', "cut short"],
    ["t.eval", "not a zip", "cannot be read as an Inspect log"],
  ])("%s holding %j is refused", async (name, content, message) => {
    const error = await read(name, content).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(message);
  });

  test("that is long is read across its chunks, and one that is given twice is refused", async () => {
    const folder = scratch({ "t.csv": `agent,task,passed\r\n${'a,"é,x",1\r\n'.repeat(60_000)}` });
    const file = join(folder, "t.csv");
    const trials = (await readTrials([file], ["a"])).get("a");
    expect([trials.length, ...new Set(trials.map(({ task }) => task))]).toEqual([60_000, "é,x"]);
    await expect(readTrials([file, file], ["a"])).rejects.toThrow("given twice");
  });

  test("that we write is read back as it was, and no cell starts a formula", async () => {
    const task = fc
      .string({ unit: fc.constantFrom(..."=+-@'\",;\n aé"), minLength: 1 })
      .filter((text) => text === text.trim());
    const measures = fc.record(
      { tokens: fc.nat(), costUsd: fc.nat().map((n) => n / 1e9) },
      { requiredKeys: [], noNullPrototype: true },
    );
    const trial = fc.record({
      agent: fc.constant("a"),
      task,
      outcome: fc.constantFrom("passed", "failed", "error"),
      measures,
    });
    const score = fc.option(fc.double({ min: 0, max: 1, noNaN: true }), { nil: undefined });
    const scored = fc
      .tuple(trial, score)
      .map(([each, score]) => (each.outcome === "error" ? each : { ...each, score }));
    const roundTrips = async (trials) => {
      expect(await read("t.csv", [...trialsCsv(trials)].join(""))).toEqual(trials);
      expect(await read("t.jsonl", [...trialsJsonLines(trials)].join(""))).toEqual(trials);
      for (const line of trialsCsv(trials)) expect(line).not.toMatch(/^a,"?[=+\-@]/);
    };
    await fc.assert(fc.asyncProperty(fc.array(scored, { minLength: 1 }), roundTrips), { numRuns: 50 });
  });
});

test("Harbor jobs are told apart by folder, the verifier decides, and what an agent wrote is not read", async () => {
  const result = (reward, exception) =>
    JSON.stringify({
      task_name: "fix",
      agent_info: { name: "coder", model_info: { name: "m", provider: "p" } },
      agent_result: { n_input_tokens: 100, n_cache_tokens: 80, n_output_tokens: 10, cost_usd: null },
      agent_execution: { started_at: "2026-03-08T14:28:00.5Z", finished_at: "2026-03-08T14:28:30.5Z" },
      verifier_result: reward === undefined ? null : { rewards: { reward } },
      exception_info: exception ? { exception_type: exception } : null,
    });
  const jobs = scratch({
    "old/result.json": '{"stats": {}, "trial_results": []}',
    "old/1/result.json": result(1, "AgentTimeoutError"),
    "old/1/agent/result.json": result(1),
    "old/2/result.json": result(undefined, "NonZeroAgentExitCodeError"),
    "old/3/result.json": result(0, "ApiRateLimitError"),
    "new/1/result.json": result(0),
  });
  const chosen = await readTrials([jobs], ["old", "new"]);
  expect([...chosen.values()].map(outcomes)).toEqual([["passed", "failed", "error"], ["failed"]]);
  expect(chosen.get("old")[0].measures).toEqual({ tokens: 110, durationS: 30 });
  await expect(readTrials([jobs], ["old", "p/m"])).rejects.toThrow("name some of the same trials");
});

describe("an Inspect log", () => {
  const header = { eval: { task: "quiz", model: "a" } };
  const sample = (id, value) => ({ id, scores: { match: { value } }, model_usage: { a: { total_tokens: 66 } } });
  const samples = [
    sample(1, "C"),
    sample(2, "I"),
    sample(3, 1),
    sample(4, "NaN"),
    { id: 5, error: { message: "boom" } },
  ];
  const python = (value) => JSON.stringify(value, null, 2).replace('"NaN"', "NaN");
  const expected = ["passed", "failed", "passed", "error", "error"];

  function zip(entries, method, pack) {
    const fields = (...pairs) =>
      Buffer.from(
        pairs.flatMap(([size, value]) => Array.from({ length: size }, (_, at) => (value >>> (8 * at)) & 255)),
      );
    const [files, directory] = [[], []];
    for (const [name, text] of entries) {
      const data = pack(Buffer.from(text));
      const shared = fields(
        [2, 20],
        [2, 0],
        [2, method],
        [4, 0],
        [4, 0],
        [4, data.length],
        [4, text.length],
        [2, name.length],
        [2, 0],
      );
      const offset = Buffer.concat(files).length;
      directory.push(
        fields([4, 0x02014b50], [2, 20]),
        shared,
        Buffer.alloc(10),
        fields([4, offset]),
        Buffer.from(name),
      );
      files.push(fields([4, 0x04034b50]), shared, Buffer.from(name), data);
    }
    const [body, listing] = [Buffer.concat(files), Buffer.concat(directory)];
    const end = fields(
      [4, 0x06054b50],
      [4, 0],
      [2, entries.length],
      [2, entries.length],
      [4, listing.length],
      [4, body.length],
      [2, 0],
    );
    return Buffer.concat([body, listing, end]);
  }

  /** A Zstandard frame of one stored block. */
  function zstandard(bytes) {
    const block = (bytes.length << 3) | 1;
    return Buffer.concat([Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0, block & 255, block >> 8, 0]), bytes]);
  }

  test("in JSON gives a trial for each sample", async () => {
    const trials = await read("log.json", python({ ...header, samples }));
    expect(outcomes(trials)).toEqual(expected);
    expect(trials[0]).toMatchObject({ task: "quiz/1", measures: { tokens: 66 } });
    await expect(read("log.json", python({ ...header, samples: [sample(1, 7)] }))).rejects.toThrow("scored 7");
  });

  test.each([
    [8, deflateRawSync],
    [93, zstandard],
  ])("in a zip file of method %i gives the same, with the last of a retried sample", async (method, pack) => {
    const entries = [sample(1, "I"), ...samples].map((each) => [`samples/${each.id}_epoch_1.json`, python(each)]);
    expect(outcomes(await read("log.eval", zip([...entries, ["header.json", python(header)]], method, pack)))).toEqual(
      expected,
    );
  });

  test("in a zip file may split a sample over a folder", async () => {
    const entries = [
      ["header.json", python(header)],
      ["samples/1_epoch_1/sample.json", python(sample(1, "C"))],
      ["samples/1_epoch_1/events/0.json", "[]"],
    ];
    expect(outcomes(await read("log.eval", zip(entries, 8, deflateRawSync)))).toEqual(["passed"]);
  });
});

test("promptfoo's repeats are trials of one task, and a failed call is an error", async () => {
  const result = (testIdx, word, success, failureReason) => ({
    provider: { id: "echo", label: "a" },
    testCase: { description: "say", vars: { word } },
    response: { tokenUsage: { total: 9 } },
    ...{ testIdx, success, failureReason },
  });
  const results = [result(0, "apple", true, 0), result(1, "apple", false, 1), result(2, "pear", false, 2)];
  const trials = await read("out.json", JSON.stringify({ results: { results } }));
  expect(outcomes(trials)).toEqual(["passed", "failed", "error"]);
  expect(new Set(trials.map(({ task }) => task)).size).toBe(2);
  expect(await read("out.jsonl", results.map((each) => JSON.stringify(each)).join("\n"))).toEqual(trials);
});
