import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DIFFERENCES, lowered, mixed, setUp, storedFrom, suiteOf } from "../../bench/gate-scenarios.ts";
import { decide } from "../../src/gate/decide.ts";
import { simulate } from "../../src/gate/simulate/simulate.ts";
import { seededRandom } from "../../src/stats/random.ts";
import { flat, kinds, outage, run } from "./running.ts";

describe("verdicts", () => {
  test("a harmless PR passes with every task run, a live base trial first, and an estimate from the start", () => {
    const finding = run({ base: flat(40, 1), stored: 5 });
    expect([finding.verdict, ...kinds(finding)]).toEqual(["pass", "within-tolerance"]);
    expect(finding.tasks.every(({ head }) => head.passed > 0)).toBe(true);
    expect(finding.run[0].request).toMatchObject({ side: "base" });
    expect(finding.outlooks[0]).toMatchObject({ withinBudget: true, estimate: { tokens: expect.any(Number) } });
    expect(finding.trace.at(-1)).toMatchObject({ trials: finding.run.length, change: 0 });
  });

  test("a collapse is blocked before the suite has run once, on fresh base trials", () => {
    const finding = run(
      { base: flat(200, 0.95), head: flat(200, 0.1), stored: 2 },
      { categories: (task) => "ab"[task % 2] },
    );
    expect([finding.verdict, ...kinds(finding)]).toEqual(["regression", "pass-rate-fell"]);
    expect(finding.run.length).toBeLessThan(100);
    expect(finding.run.filter(({ side }) => side === "base").length).toBeGreaterThan(10);
    expect(finding.categories.map(({ name }) => name).sort()).toEqual(["a", "b"]);
  });

  test.each([0, 3])("a total break of a small suite with %i stored trials takes only a few pairs", (stored) => {
    const finding = run({ base: flat(8, 1), head: flat(8, 0), stored });
    expect(finding.verdict).toBe("regression");
    expect(finding.run.length).toBeLessThan(36);
  });

  const before = { ...flat(40, 0), rates: Array.from({ length: 40 }, (_, task) => Number(task < 20)) };
  const better = { rates: flat(40, 1).rates.with(3, 0) };

  test("a broken task blocks, is named and comes first", () => {
    const finding = run({ base: before, head: { rates: before.rates.with(3, 0) }, stored: 5 });
    expect(finding.verdict).toBe("regression");
    expect(finding.reasons[0]).toEqual({ kind: "task-broken", tasks: ["3"], critical: [], blocks: true });
    expect(finding.tasks[0]).toMatchObject({ name: "3", movement: "broken" });
  });

  test("a confirmed gain outweighs a broken task unless it is critical", () => {
    const gain = run({ base: before, head: better, stored: 5 });
    expect([gain.verdict, ...kinds(gain)]).toEqual(["pass", "gain", "task-broken"]);
    const critical = run({ base: before, head: better, stored: 5, rules: { critical: ["3"] } });
    expect(critical.reasons[0]).toMatchObject({ kind: "task-broken", critical: ["3"], blocks: true });
  });

  test("a quarantined task is not run and does not count", () => {
    const finding = run({ base: before, head: { rates: before.rates.with(3, 0) }, rules: { quarantine: ["3"] } });
    expect(finding.verdict).toBe("pass");
    expect(finding.run.map(({ task }) => task)).not.toContain("3");
  });

  test("a more expensive head is a regression, or a tradeoff with a gain", () => {
    const tokens = before.tokens.map((each) => 3 * each);
    const expensive = run({ base: before, head: { tokens }, stored: 5 });
    expect([expensive.verdict, expensive.reasons[0].figure]).toEqual(["regression", "tokens"]);
    expect(run({ base: before, head: { ...flat(40, 1), tokens }, stored: 5 }).verdict).toBe("tradeoff");
  });

  test.each([
    ["latency", "durationS", { maxLatencyIncrease: 0.2 }],
    ["tool-calls", "toolCalls", { maxToolCallIncrease: 0.2 }],
    ["cost", "costUsd", {}],
  ])("a limit on %s blocks", (figure, measure, rules) => {
    const spoil = ({ side }, { result }) => ({
      result: { ...result, measures: { [measure]: side === "head" ? 20 : 10 } },
    });
    const [reason] = run({ base: before, rules }, { spoil }).reasons;
    expect(reason).toMatchObject({ kind: "over-limit", figure, increase: expect.closeTo(1) });
  });

  test("stored trials that fresh ones contradict are set aside, and the finding says so", () => {
    const finding = run({ base: before, old: flat(40, 1).rates, stored: 5 });
    expect(finding.verdict).toBe("pass");
    expect(finding.reasons).toContainEqual({ kind: "stale-baseline", stored: 1, fresh: 0.5 });
  });

  test.each([undefined, 2])("neither side passing anything is an error, with repeats %s", (repeats) => {
    const finding = run({ base: flat(10, 0), repeats });
    expect([finding.verdict, ...kinds(finding)]).toEqual(["error", "nothing-passes"]);
  });

  test("a tiny suite with a wide tolerance does not pass on one trial a task", () => {
    const { verdict, passRate } = run({ base: flat(3, 1), rules: { tolerance: 40 } });
    expect(verdict).toBe("pass");
    expect(passRate.interval.low).toBeGreaterThan(-100);
  });

  test("fixed repeats run just those trials, and too few are inconclusive", () => {
    const few = run({ base: flat(12, 1), repeats: 1 });
    expect([few.verdict, few.run.length]).toEqual(["inconclusive", 24]);
    expect(run({ base: flat(12, 1), repeats: 3, stored: 3 })).toMatchObject({ verdict: "pass", run: { length: 36 } });
  });

  test("under fixed repeats, stored trials do not hide a broken task", () => {
    const base = flat(60, 1);
    const finding = run({ base, head: { rates: base.rates.with(0, 0) }, stored: 10, repeats: 10 });
    expect(finding).toMatchObject({ verdict: "regression", reasons: [{ kind: "task-broken" }] });
  });

  test("under fixed repeats, stored trials block nothing until base has run afresh", () => {
    const finding = run({ base: before, old: flat(40, 1).rates, stored: 3, repeats: 3 });
    expect([finding.verdict, finding.run.length]).toEqual(["pass", 240]);
  });
});

describe("errors", () => {
  /** Errors fall on this share of each side's trials, or only on those that would have failed. */
  function erring(shares, onFailures = false) {
    const random = seededRandom(1);
    return ({ side }, answer) =>
      random() < shares[side] && (!onFailures || answer.result.outcome === "failed") ? { result: outage } : answer;
  }

  test("that both sides meet are retried, shown for each side, and count neither way", () => {
    const finding = run({ base: flat(40, 1) }, { spoil: erring({ base: 0.1, head: 0.1 }) });
    expect(finding).toMatchObject({ verdict: "pass", passRate: { base: 1, head: 1 } });
    expect(Math.min(finding.errors.base, finding.errors.head)).toBeGreaterThan(0);
  });

  test.each([0, 5])("that hide head's failures give no pass, with %i stored trials", (stored) => {
    const scenario = { base: flat(40, 1), head: flat(40, 0.85), stored };
    for (let seed = 0; seed < 3; seed++)
      expect(run(scenario, { seed, spoil: erring({ base: 0, head: 1 }, true) }).verdict).not.toBe("pass");
  });

  test("that hide base's failures seldom block", () => {
    const verdicts = Array.from({ length: 60 }, (_, seed) => {
      const { start, answer } = setUp({ base: flat(40, 0.85), rules: { falseBlockRate: 0.01 } }, seed);
      const spoil = erring({ base: 1, head: 0 }, true);
      return simulate(start, (request, trials) => spoil(request, answer(request, trials))).ruling.verdict;
    });
    expect(verdicts.filter((verdict) => verdict === "regression").length).toBeLessThanOrEqual(4);
  });

  test("that only head meets are named as the cause", () => {
    const finding = run({ base: flat(40, 1) }, { spoil: erring({ base: 0, head: 0.15 }) });
    expect([finding.verdict, ...kinds(finding)]).toEqual(["error", "one-sided-errors"]);
  });

  test.each([1, 500])("an outage ends a suite of %i tasks within a few trials", (size) => {
    const finding = run({ base: flat(size, 1) }, { spoil: () => ({ result: outage }) });
    expect(finding.reasons).toEqual([{ kind: "too-many-errors", fault: outage.fault }]);
    expect(finding.errors.base + finding.errors.head).toBeLessThan(9);
  });

  test("one task that never gives a result keeps the rest from passing", () => {
    const spoil = ({ side, task }, answer) => (side === "head" && task === "7" ? { result: outage } : answer);
    expect(run({ base: flat(40, 1) }, { spoil }).verdict).toBe("error");
  });
});

describe("the budget", () => {
  const scenario = { base: flat(20, 1) };

  test("that is too small is announced, ends inconclusive, and more of it continues the same test", () => {
    const cut = run(scenario, { budget: 30 });
    expect(cut.outlooks[0].withinBudget).toBe(false);
    expect(cut.verdict).toBe("inconclusive");
    expect(cut.reasons[0]).toMatchObject({ kind: "too-little-evidence", ranOut: "trials" });
    expect(cut.reasons[0].more.trials).toBeGreaterThan(10);
    const resumed = run(scenario, { trials: cut.trials });
    expect(resumed.verdict).toBe("pass");
    expect(resumed.trials.slice(0, 30)).toEqual(cut.trials.slice(0, 30));
  });

  test("cannot turn the passes that finish first into a pass", () => {
    const passesFirst = (running) =>
      Math.max(
        0,
        running.findIndex(({ result }) => result.outcome === "passed"),
      );
    const worse = { base: flat(24, 1), head: flat(24, 0.5), stored: 5, rules: { tolerance: 25 } };
    expect(run(worse, { budget: 12, next: passesFirst }).verdict).toBe("inconclusive");
  });
});

describe("replay", () => {
  const scenario = { base: suiteOf(20, mixed, 1), stored: 2, rules: { tolerance: 10 } };

  test("a change that no task reaches is said to be untested, and a few agreeing pairs are not enough", () => {
    const finding = run({ ...scenario, base: flat(3, 1), differsAt: DIFFERENCES.never });
    expect([finding.verdict, ...kinds(finding)]).toEqual(["pass", "within-tolerance", "change-not-exercised"]);
    expect(finding.run.filter(({ side }) => side === "head").length).toBeGreaterThan(15);
  });

  test("each recording serves one head trial, and base goes on live from where head left a stored one", () => {
    const { run: trials, tasks } = run({ ...scenario, differsAt: DIFFERENCES.inAFifth });
    const replays = trials.filter(({ side, request }) => side === "head" && request.replay);
    expect(new Set(replays.map(({ request }) => request.replay.of)).size).toBe(replays.length);
    const differed = replays.filter(({ request, result }) => result.replayed.difference && request.replay.of < 40);
    expect(differed.length).toBeGreaterThan(3);
    for (const { request, result } of differed)
      expect(trials.map((trial) => trial.request)).toContainEqual(
        expect.objectContaining({ side: "base", replay: { of: request.replay.of, calls: result.replayed.calls } }),
      );
    expect(tasks.find(({ name }) => name === "5").difference).toBe("a tool result");
  });

  test("the choice of recordings is blind to their outcomes", () => {
    const requests = (rate) =>
      decide(setUp({ ...scenario, old: flat(20, rate).rates, differsAt: DIFFERENCES.never }, 1).start).requests;
    expect(requests(0.5)).toEqual(requests(1));
  });
});

test("a head's trials from another comparison count, so a new base does not re-roll them", () => {
  const scenario = { base: flat(20, 1), head: flat(20, 0.5), rules: { tolerance: 10 } };
  const earlier = storedFrom(run(scenario).trials, "head", "head");
  const lucky = run({ ...scenario, head: flat(20, 1) }, { trials: earlier });
  expect(lucky.tasks.reduce((sum, { head }) => sum + head.failed, 0)).toBe(
    earlier.filter(({ result }) => result.outcome === "failed").length,
  );
});

test("any suite reaches a verdict that asking again repeats, whatever order its trials finish in", () => {
  const scenarios = fc.record({
    size: fc.integer({ min: 1, max: 12 }),
    drop: fc.constantFrom(0, 10, 25),
    stored: fc.integer({ min: 0, max: 3 }),
    repeats: fc.constantFrom(undefined, undefined, 2),
    seed: fc.nat(),
  });
  const holds = ({ size, drop, seed, ...rest }) => {
    const base = suiteOf(size, (random) => 0.3 + 0.7 * random(), 1, seed);
    const scenario = { base, head: { rates: lowered(base.rates, drop) }, rules: { tolerance: 25 }, ...rest };
    const failuresLast = (running) =>
      Math.max(
        0,
        running.findLastIndex(({ result }) => result.outcome === "passed"),
      );
    const [inOrder, shuffled] = [run(scenario, { seed }), run(scenario, { seed, next: failuresLast })];
    expect(shuffled.verdict).toBe(inOrder.verdict);
    const hasWaited = ({ trials }) => trials.every(({ result }) => result);
    if (hasWaited(inOrder) && hasWaited(shuffled)) expect(shuffled.passRate).toEqual(inOrder.passRate);
    const again = run(scenario, { seed, trials: inOrder.trials });
    expect([again.verdict, again.trials.length]).toEqual([inOrder.verdict, inOrder.trials.length]);
    expect(JSON.stringify([inOrder.passRate, inOrder.scorecard, inOrder.outlooks])).not.toContain("null");
  };
  fc.assert(fc.property(scenarios, holds), { numRuns: 40 });
});
