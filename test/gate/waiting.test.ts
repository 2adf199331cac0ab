import fc from "fast-check";
import { expect, test } from "vitest";
import { lowered, mixed, setUp, suiteOf } from "../../bench/gate-scenarios.ts";
import { decide } from "../../src/gate/decide.ts";
import { simulate } from "../../src/gate/simulate/simulate.ts";
import { uniform } from "../../src/stats/random.ts";
import { flat, run } from "./running.ts";

/** The nth trial of a side and task ends the same way whenever it is launched. A failure takes `failureS` seconds. */
function fated(rates, seed, failureS) {
  const counts = new Map();
  return ({ side, task }) => {
    const key = 2 * Number(task) + Number(side === "head");
    counts.set(key, (counts.get(key) ?? 0) + 1);
    const isPass = uniform(seed, 10_000 * key + counts.get(key)) < rates[side][task];
    const durationS = 1 + Number(task);
    const result = { outcome: isPass ? "passed" : "failed", measures: { tokens: 100, durationS } };
    return { result: { ...result, paid: { tokens: 100, usd: 0 } }, tookS: isPass ? durationS : failureS };
  };
}

/** Runs as many trials as the gate asks for at once, each for its `tookS`, and asks again after every one. */
function runTimed(start, answer) {
  const trials = [...start.trials];
  const running = [];
  for (let now = 0; ; ) {
    const decision = decide({ ...start, trials });
    if (decision.kind === "done") return { finding: decision.finding, trials, now };
    for (const request of decision.requests) {
      if (request.adopts !== undefined) {
        trials[request.adopts].request = request;
        continue;
      }
      const { result, tookS } = answer(request);
      trials.push({ id: trials.length, side: request.side, task: request.task, request });
      running.push({ trial: trials.at(-1), result, at: now + tookS });
    }
    if (decision.requests.some(({ adopts }) => adopts !== undefined)) continue;
    const { trial, result, at } = running.sort((a, b) => a.at - b.at).shift();
    trial.result = result;
    now = at;
  }
}

test("neither running ahead nor stopping early changes a verdict or a round, however slow the failures are", () => {
  const seen = { adopted: 0, stoppedEarly: 0 };
  const scenarios = fc.record({
    size: fc.integer({ min: 2, max: 30 }),
    drop: fc.constantFrom(0, 0, 10, 30),
    stored: fc.constantFrom(0, 6),
    failureS: fc.constantFrom(0.1, 100),
    seed: fc.nat(1e6),
  });
  const holds = ({ size, drop, stored, failureS, seed }) => {
    const base = suiteOf(size, (random) => 0.35 + 0.65 * mixed(random), 0, seed);
    const rates = { base: base.rates, head: lowered(base.rates, drop) };
    const { start } = setUp({ base, stored, rules: { tolerance: 15, maxCostIncrease: 5 } }, seed);
    const plain = simulate(start, fated(rates, seed, failureS));
    const quick = runTimed({ ...start, slots: 500, most: { tokens: 200 } }, fated(rates, seed, failureS));
    expect(quick.finding.verdict).toBe(plain.ruling.verdict);
    const rounds = ({ trials }) =>
      trials
        .filter(({ request }) => request && request.purpose !== "ahead")
        .map(({ request: { round, side, task } }) => `${round} ${side} ${task}`)
        .sort();
    // A certain block may spare the last round, which would only have named the broken tasks.
    const last = Math.max(
      ...quick.trials.map(({ request }) => (request?.purpose === "ahead" ? 0 : (request?.round ?? 0))),
    );
    expect(rounds(quick)).toEqual(rounds(plain).filter((entry) => Number.parseInt(entry, 10) <= last));
    seen.adopted += quick.trials.filter(({ request }) => request?.adopts !== undefined).length;
    seen.stoppedEarly += quick.trials.filter(({ request, result }) => !result && request.purpose !== "ahead").length;
  };
  fc.assert(fc.property(scenarios, holds), { numRuns: 30 });
  expect(Math.min(seen.adopted, seen.stoppedEarly)).toBeGreaterThan(0);
});

test("idle slots shorten the wait for a verdict", () => {
  const base = suiteOf(40, mixed, 0, 3);
  const waited = (slots) =>
    [1, 2, 3].reduce((sum, seed) => {
      const { start } = setUp({ base, stored: 6, rules: { tolerance: 8 } }, seed);
      return sum + runTimed({ ...start, slots }, fated({ base: base.rates, head: base.rates }, seed, 100)).now;
    }, 0);
  expect(waited(500)).toBeLessThan(0.9 * waited(undefined));
});

test("after the first round, the slowest tasks start first", () => {
  const base = suiteOf(60, () => 1, 1);
  const { run: trials } = run({ base, stored: 20 });
  const tokens = trials.filter(({ request }) => request.round === 1).map(({ task }) => base.tokens[task]);
  expect(Math.min(...tokens.slice(0, 3))).toBeGreaterThan(2 * Math.max(...tokens.slice(-10)));
});

test("a block does not wait for a trial that could not change it", () => {
  const lastFirst = (running) => running.length - 1;
  const finding = run({ base: flat(40, 1), head: flat(40, 0) }, { next: lastFirst });
  expect(finding.verdict).toBe("regression");
  expect(finding.run.some(({ result }) => !result)).toBe(true);
});

test("nothing runs ahead on money that the rounds may need", () => {
  const { start, answer } = setUp({ base: flat(100, 1), stored: 5 }, 1);
  const first = decide(start).requests.map((request, index) => ({
    id: start.trials.length + index,
    ...{ side: request.side, task: request.task, request },
    ...(index > 0 && answer(request, [])),
  }));
  const ahead = (trials) =>
    decide({ ...start, trials: [...start.trials, ...first], slots: 100, left: { trials, usd: 100, minutes: 60 } })
      .requests.length;
  expect([ahead(1000) > 50, ahead(150)]).toEqual([true, 0]);
});
