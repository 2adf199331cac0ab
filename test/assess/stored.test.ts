import fc from "fast-check";
import { expect, it } from "vitest";
import { ofNewestVersion, usableTrials } from "../../src/assess/stored.ts";

const TASKS = [{ name: "t", digest: "now" }];
const trial = (id, { outcome = "passed", version, tokens = 1, ...rest } = {}) => ({
  id,
  task: "t",
  taskDigest: "now",
  origin: { id, at: 100 },
  finished: { result: { outcome, modelVersion: version, paid: { tokens } } },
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

it("retires the trials of a model's older version, going by live calls alone", () => {
  const stored = {
    base: [trial(1, { version: "june" }), trial(2, { version: "july" })],
    head: [trial(3, { version: "june", tokens: 0 })],
  };
  const same = ofNewestVersion(stored, { base: "openai/a", head: "openai/a" });
  expect([ids(same.base), ids(same.head)]).toEqual([[2], []]);
  expect(ids(ofNewestVersion(stored, { base: "openai/a", head: "openai/b" }).head)).toEqual([3]);
});
