import { join } from "node:path";
import { expect, test } from "vitest";
import { readTrials } from "../../src/results/read.ts";
import { scratch } from "../support/scratch.ts";
import { grades } from "./support.ts";

async function read(content, { names = ["a"], ...reading } = {}) {
  const notes = [];
  const file = join(scratch({ t: content }), "t");
  const sides = await readTrials([file], names, reading, undefined, (note) => notes.push(note));
  return { grades: grades([...sides.values()].flat()), notes };
}

test.each([
  "agent,task,score\na,x,0.082\na,y,1",
  "Agent;Task;Score\na;x;0,082\nAgent;Task;Score\na;y;1,000",
  "agent;task;passed;score\na;x;;8,2 %\na;y;;100%",
  '{"agent":"a","task":"x","score":0.082}\n{"agent":"a","task":"y","score":1.0000001}',
])("the scores in %j decide the outcomes", async (content) => {
  expect((await read(content)).grades).toEqual([
    ["failed", 0.082],
    ["passed", 1],
  ]);
  expect((await read(content, { threshold: 0.082 })).grades).toEqual([
    ["passed", 0.082],
    ["passed", 1],
  ]);
});

test("`passed` outranks the threshold, and an error has no score", async () => {
  const rows = "agent,task,passed,score,failure_mode\na,x,1,0.2,\na,x,0,0.9,\na,x,1,,\na,x,0,0,infra:x";
  expect(await read(rows, { threshold: 0.5 })).toEqual({
    grades: [
      ["passed", 0.2],
      ["failed", 0.9],
      ["passed", undefined],
      ["error", undefined],
    ],
    notes: [],
  });
});

test.each([
  ["score\na,x,1,0.5\nb,x,1,85", 't:3: score is "85"'],
  ["score\na,x,1,good\nb,x,1,0.5", 't:2: score is "good"'],
  ["score,score\na,x,1,0.5,1\nb,x,1,0.5,1", 't:2: score is ["0.5","1"]'],
  ["score\na,x,1,\nb,x,1,0.5", 'No trial of "a" has a score'],
])("beside `passed`, %j leaves the scores of both sides out and says why", async (rest, cause) => {
  expect(await read(`agent,task,passed,${rest}`, { names: ["a", "b"] })).toEqual({
    grades: [
      ["passed", undefined],
      ["passed", undefined],
    ],
    notes: [expect.stringContaining(cause)],
  });
});

test.each([
  ["agent,task,score\na,x,1\na,y,85", {}, 't:3: score is "85"; use a number from 0 to 1'],
  ["agent,task,score\na,x,-0.5", {}, 't:2: score is "-0.5"'],
  ["agent,task,score\na,x,", {}, "t:2: passed and score are both missing"],
  ["agent,task,passed,score\na,x,,0.5\na,y,1,85", {}, 't:3: score is "85"'],
  ["agent,task,score,score\na,x,1,1", {}, "two score columns"],
  ["agent,task,score\na,x,85%", { threshold: 80 }, "give --threshold in that range"],
])("%j, read with %j, is refused", async (content, reading, message) => {
  await expect(read(content, reading)).rejects.toThrow(message);
});
