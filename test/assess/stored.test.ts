import fc from "fast-check";
import { expect, it } from "vitest";
import { hasModelChanged, isOfOtherVersion, outdatedRecordings, usableTrials } from "../../src/trials/stored.ts";

const TASKS = [{ name: "t", digest: "now" }];
const trial = (id, { outcome = "passed", versions, replayed, ...rest } = {}) => ({
  id,
  task: "t",
  taskDigest: "now",
  origin: { id, at: 100 },
  contender: "base",
  request: {},
  finished: { result: { outcome, versions, replayed } },
  ...rest,
});
const ids = (trials) => trials.map(({ id }) => id);

it("leaves out errors, edited tasks, expired recordings and second copies of one", () => {
  const trials = [
    trial(1),
    trial(2, { outcome: "error" }),
    trial(3, { taskDigest: "before" }),
    trial(4, { origin: { id: 0, at: 49 } }),
    trial(5, { origin: { id: 1, at: 100 } }),
    trial(6, { outcome: "failed" }),
  ];
  expect(ids(usableTrials(trials, TASKS, 50))).toEqual([1, 6]);
});

it("chooses the same trials whether they passed or failed", () => {
  const shapes = fc.array(fc.record({ origin: fc.record({ id: fc.nat(5), at: fc.nat(100) }), passed: fc.boolean() }));
  fc.assert(
    fc.property(shapes, (all) => {
      const chosen = (flip) =>
        ids(
          usableTrials(
            all.map(({ origin, passed }, id) => trial(id, { origin, outcome: passed === flip ? "failed" : "passed" })),
            TASKS,
            50,
          ),
        );
      expect(chosen(true)).toEqual(chosen(false));
    }),
  );
});

it("leaves out the replays of a task that their comparison went on to run live", () => {
  const replay = (id, comparison) =>
    trial(id, { comparison, contender: "head", request: { replay: { of: 0 } }, replayed: { calls: 2 } });
  const trials = [replay(1, "a"), replay(2, "b"), trial(3, { comparison: "a", contender: "head" })];
  expect(ids(usableTrials(trials, TASKS, 50))).toEqual([2, 3]);
});

it("takes a task's recordings for outdated once a merged head has differed from one at once", () => {
  const other = (id, comparison, key, rest) => trial(id, { comparison, key, ofOtherBuild: true, ...rest });
  const replay = (calls) => ({ request: { replay: { of: 1 } }, replayed: { calls, difference: "the prompt" } });
  const trials = [
    other(1, 1, "old"),
    other(2, 1, "old", { task: "untouched" }),
    trial(3, { comparison: 1, key: "base's own" }),
    other(4, 2, "changed", replay(0)),
    other(5, 2, "old"),
    other(6, 2, "changed"),
    other(7, 3, "later", replay(3)),
  ];
  expect(ids(trials.filter(outdatedRecordings(trials)))).toEqual([1, 5]);
});

it("compares a model's versions only at the same endpoint, and allows several at once", () => {
  const at = (version, endpoint = "/responses") => ({ model: "openai/a", endpoint, version });
  const trials = [trial(1, { versions: [at("june")] }), trial(2, { versions: [at("july")] })];
  expect(trials.map((one) => isOfOtherVersion(one, [at("july")]))).toEqual([true, false]);
  const changed = (current) => hasModelChanged(trials, [current]);
  expect([at("june"), at("august"), at("august", "/messages")].map(changed)).toEqual([false, true, false]);
});
