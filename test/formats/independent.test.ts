import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { rowsOf } from "../../src/cli/commands/export.ts";
import { independentTrials } from "../../src/results/independent.ts";
import { readTrials } from "../../src/results/read.ts";
import { trialsCsv, trialsJsonLines } from "../../src/results/write.ts";
import { scratch } from "../support/scratch.ts";

/** Its tokens stand for its id. */
const trial = (tokens, side, { request, replayed, stored = false, task = "t" } = {}) => ({
  target: "default",
  side,
  task,
  stored,
  contender: side,
  request: { ...request },
  finished: { result: { outcome: "passed", ending: "exited", measures: { tokens }, replayed } },
});
const replay = { request: { replay: { of: 1 } }, replayed: { calls: 2 } };

async function exported(trials, name = "t.csv", write = trialsCsv) {
  const folder = scratch({ [name]: [...write(rowsOf(trials))].join("") });
  const sides = await readTrials([join(folder, name)], ["base", "head"]);
  return [...sides.values()].map((side) => side.map(({ measures, outcome }) => measures.tokens ?? outcome));
}

test.each([
  ["t.csv", trialsCsv],
  ["t.jsonl", trialsJsonLines],
])("an export as %s marks what is no independent trial, and that is not read back", async (name, write) => {
  const trials = [
    trial(1, "base", { stored: true }),
    trial(2, "base", { request: { purpose: "recording" } }),
    trial(3, "base", { ...replay, replayed: { calls: 0 } }),
    trial(4, "head", replay),
    trial(5, "head", { ...replay, replayed: { calls: 0 } }),
    trial(6, "head", { request: { purpose: "recheck" } }),
    trial(7, "head", { request: { purpose: "other" } }),
  ];
  const marks = rowsOf(trials).map(({ excludedAs }) => excludedAs ?? "");
  expect(marks).toEqual(["", "", "replay", "replay", "", "recheck", "other"]);
  expect(await exported(trials, name, write)).toEqual([[1, 2], [5]]);
});

test("stored trials that the gate set aside are not read back", async () => {
  const request = { course: { storedAside: true } };
  const stored = [trial(1, "base", { stored: true, request }), trial(2, "head", { stored: true })];
  expect(await exported(stored)).toEqual([[1], [2]]);
  expect(await exported([...stored, trial(3, "base", { request })])).toEqual([[3], [2]]);
});

test("a side with only replays is refused, and a task with only replays lacks a result", async () => {
  await expect(exported([trial(1, "base"), trial(2, "head", replay)])).rejects.toThrow('"head" has only replays');
  const trials = [trial(1, "base"), trial(2, "head"), trial(3, "head", { ...replay, task: "other" })];
  expect(await exported(trials)).toEqual([
    [1, "error"],
    [2, "error"],
  ]);
});

test("copies of records add no trial, and the latest attempt stands in any order", () => {
  const record = fc.record({ identity: fc.nat(5), writtenAt: fc.nat(1000) });
  const keepsLatest = (records) => {
    const found = () =>
      records.map(({ identity, writtenAt }) => ({ details: { identities: [`${identity}`], writtenAt } }));
    const kept = independentTrials([...found(), ...found()]).map(({ details }) => [
      Number(details.identities[0]),
      details.writtenAt,
    ]);
    const latest = new Map(
      records.toSorted((a, b) => a.writtenAt - b.writtenAt).map((each) => [each.identity, each.writtenAt]),
    );
    expect(kept.sort()).toEqual([...latest].sort());
  };
  fc.assert(fc.property(fc.array(record), keepsLatest), { seed: 1 });
});
