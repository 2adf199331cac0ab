import { expect, test } from "vitest";
import { gateSchema } from "../../src/domain/policy/gate-rules.ts";
import { judgeTrials } from "../../src/gate/judge.ts";
import { verdictText } from "../../src/report/verdict/terminal.ts";

const OUTCOMES = { 1: "passed", 0: "failed", e: "error" };

/** Sixty tasks. `outcomes` spells each one's trials. */
const side = (outcomes = () => "11111", measures = () => ({})) =>
  Array.from({ length: 60 }, (_, task) =>
    [...outcomes(task)].map((mark, trial) => ({
      task: `t${task}`,
      outcome: OUTCOMES[mark],
      measures: measures(task, trial),
    })),
  ).flat();
const first = (tasks, outcomes) => side((task) => (task < tasks ? outcomes : "11111"));
const measured = (measures) => side(undefined, measures);

function judge(base, head, rules = {}) {
  const finding = judgeTrials({ base, head }, gateSchema.parse(rules));
  const verdict = {
    verdict: finding.verdict,
    targets: [{ name: "default", ...finding }],
    trials: { run: 0, stored: 0, errors: 0 },
    spend: { tokens: 0, usd: 0 },
  };
  return [finding.verdict, verdictText(verdict, { reader: "judge" })];
}

test("errors in place of failures give no pass, gain or block", () => {
  expect(judge(side(), first(50, "1111e"))[0]).toBe("error");
  expect(judge(first(25, "11100"), first(25, "111ee"))[0]).toBe("error");
  expect(judge(first(25, "111ee"), first(25, "11100"))[0]).toBe("error");
});

test("errors that cannot change the verdict leave it standing", () => {
  expect(judge(side(), first(5, "1111e"))[0]).toBe("pass");
  expect(judge(first(40, "1111e"), first(40, "1111e"))[0]).toBe("pass");
  expect(judge(side(), first(40, "1100e"))[0]).toBe("regression");
});

test("tasks that one side lacks are named, and not counted as unchanged", () => {
  expect(judge(side(), first(2, ""))).toEqual([
    "pass",
    expect.stringMatching(/no result for t0 and t1.*58 unchanged, 0 in error, 2 not compared/s),
  ]);
  expect(judge(side(), first(10, ""))).toEqual([
    "inconclusive",
    expect.stringContaining("10 tasks could not be compared"),
  ]);
});

test.each(["", "eeeee", "00000"])("a critical task on which head has '%s' does not pass", (outcomes) => {
  expect(judge(side(), first(1, outcomes), { critical: ["t0"] })).toEqual([
    "inconclusive",
    expect.stringContaining("a critical task may be broken"),
  ]);
});

test("one trial with no price does not hide a more expensive model", () => {
  const base = measured(() => ({ tokens: 1000, costUsd: 0.1 }));
  const head = measured((task, trial) => ({ tokens: 1000, costUsd: task + trial === 0 ? undefined : 0.5 }));
  expect(judge(base, head)).toEqual(["regression", expect.stringContaining("cost rose by 400.0%")]);
});

test("a total over its limit does not pass for being noisy", () => {
  const using = (scale) => measured((task, trial) => ({ tokens: scale * (task === 0 ? 1e6 : 1) * 4 ** trial }));
  expect(judge(using(1), using(2))).toEqual(["inconclusive", expect.stringContaining("token use rose by 100.0%")]);
});

test("a limit that only one side measured is said not to apply", () => {
  const base = measured(() => ({ tokens: 1000 }));
  expect(judge(base, side())).toEqual(["pass", expect.stringContaining("No trial of head measured its token use")]);
});
