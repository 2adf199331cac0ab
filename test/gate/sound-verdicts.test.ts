import { describe, expect, test } from "vitest";
import { DIFFERENCES } from "../../bench/gate-scenarios.ts";
import { seededRandom } from "../../src/stats/random.ts";
import { flat, kinds, run } from "./running.ts";

const DESIGNS = [undefined, 5];

/** Adds what `change` gives to each result. */
const changing = (change) => ({
  spoil: (request, answer) => ({ ...answer, result: { ...answer.result, ...change(request, answer.result) } }),
});

describe.each(DESIGNS)("with repeats %s", (repeats) => {
  function ending(shares, badly) {
    const random = seededRandom(1);
    return changing(({ side }) => (random() < shares[side] ? badly : { ending: "exited", exitCode: 0 }));
  }

  test.each([{ ending: "exited", exitCode: 1 }, { ending: "timeout" }, { ending: "tokens" }])(
    "a head that does its work and then ends as %j is blocked",
    (badly) => {
      const finding = run({ base: flat(30, 1), repeats }, ending({ base: 0, head: 0.4 }, badly));
      expect(finding).toMatchObject({ verdict: "regression", passRate: { head: 1 } });
      expect(finding.reasons[0]).toMatchObject({ kind: "bad-endings", base: 0 });
    },
  );

  test("bad endings that base has as often block nothing", () => {
    const spoiled = ending({ base: 0.3, head: 0.3 }, { ending: "timeout" });
    expect(run({ base: flat(30, 1), repeats }, spoiled).verdict).toBe("pass");
  });

  test("no pass rests on a base that passes next to nothing", () => {
    const base = { ...flat(100, 0), rates: flat(100, 0).rates.with(0, 1) };
    const finding = run({ base, repeats });
    expect([finding.verdict, ...kinds(finding)]).toEqual(["error", "base-collapsed"]);
    expect(run({ base, head: flat(100, 0.8), repeats }).verdict).toBe("pass");
  });

  test("no pass rests on a base that gets no answer in many tasks, unless it does not need one", () => {
    const unanswered = (tasks, outcome) =>
      changing(({ task }) => task < tasks && { outcome, ending: "exited", exitCode: 0, unanswered: true });
    const scenario = { base: flat(30, 1), repeats };
    expect(run(scenario, unanswered(15, "failed")).reasons).toMatchObject([
      { kind: "base-collapsed", unanswered: 0.5 },
    ]);
    expect(run(scenario, unanswered(3, "failed")).verdict).toBe("pass");
    expect(run(scenario, unanswered(30, "passed")).verdict).toBe("pass");
  });

  test("a head that passes nothing gets no pass, however wide the tolerance", () => {
    const base = { ...flat(30, 0), rates: flat(30, 0).rates.fill(1, 0, 2) };
    expect(run({ base, head: flat(30, 0), rules: { tolerance: 40 }, repeats }).verdict).not.toBe("pass");
  });

  test.each([
    ["costUsd", {}],
    ["toolCalls", { maxToolCallIncrease: 5 }],
  ])("a rise of %s from zero is over any limit", (measure, rules) => {
    const measured = (head) => changing(({ side }) => ({ measures: { [measure]: side === "head" ? head : 0 } }));
    const scenario = { base: flat(30, 1), rules, repeats };
    expect(run(scenario, measured(3)).reasons[0]).toMatchObject({ kind: "over-limit" });
    expect(run(scenario, measured(0)).verdict).toBe("pass");
  });
});

test("no pass rests on a base that has fallen far under its stored trials", () => {
  const finding = run({ base: flat(40, 0.2), old: flat(40, 0.9).rates, stored: 5 });
  expect(finding).toMatchObject({ verdict: "error", reasons: [{ kind: "base-collapsed" }] });
});

test("stored trials that are as low as a broken head do not hide it", () => {
  const rates = flat(90, 1).rates.map((_, task) => Number(task % 3 > 0));
  expect(run({ base: flat(90, 1), old: rates, head: { rates }, stored: 5 }).verdict).toBe("regression");
});

describe("replay", () => {
  const scenario = { base: flat(20, 1), stored: 5, differsAt: DIFFERENCES.never, rules: { tolerance: 10 } };
  const isLiveHead = ({ side, request }) => side === "head" && !request.replay;
  /** Replays that follow their recordings to the end, with these sides needing a date masked. */
  const noisy = (...sides) =>
    changing(
      ({ side }, { replayed }) => replayed && sides.includes(side) && { replayed: { ...replayed, noise: ["date"] } },
    );

  test("is trusted where base shows the same noise against itself", () => {
    const finding = run(scenario, noisy("base", "head"));
    expect([finding.verdict, finding.run.filter(isLiveHead)]).toEqual(["pass", []]);
  });

  test("hides no harm behind noise that only head has", () => {
    expect(run({ ...scenario, head: flat(20, 0.3) }, noisy("head")).verdict).toBe("regression");
  });

  test("that fails harmless trials blocks nothing, since live ones do not bear it out", () => {
    const failing = changing(
      ({ side, replay }) =>
        side === "head" && replay && { outcome: "failed", replayed: { calls: 19, difference: "x" } },
    );
    expect(run(scenario, failing)).toMatchObject({ verdict: "pass", passRate: { head: 1 } });
  });

  test("that cannot go live is given up, and its pairs hide nothing", () => {
    const fault = { kind: "replay", message: "Signed for another account." };
    const stuck = changing(
      ({ side, task, replay }) => side === "head" && replay && task % 2 && { outcome: "error", fault },
    );
    const head = { rates: scenario.base.rates.map((_, task) => Number(task % 2 === 0)) };
    expect(run(scenario, stuck).verdict).toBe("pass");
    expect(run({ ...scenario, head }, stuck).verdict).toBe("regression");
  });
});
