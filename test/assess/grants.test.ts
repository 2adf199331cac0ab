import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { fundedJobs } from "../../src/store/jobs.ts";
import { closers, jobServer, order, signal } from "./job-server.ts";
import { barrier, payingTrials, trialOf } from "./paying-trials.ts";

const many = (count, trial) => Array.from({ length: count }, () => trial);
const finishedIn = (results) => results.filter(Boolean).length;

describe("with the default budget and 200 slots", { timeout: 120_000 }, () => {
  it("200 trials that cost cents call the model at once, after the first 20 have shown their cost", async () => {
    let hold;
    const world = await payingTrials({ slots: 200, beforeAnswer: () => hold?.() });
    const launcher = await world.launcher("a");
    await world.launchAll(launcher, many(20, trialOf([2], { mostCents: 30 })));
    hold = barrier(200);
    expect(finishedIn(await world.launchAll(launcher, many(200, trialOf([2], { mostCents: 30 }))))).toBe(200);
    expect(await world.spent("a")).toBeCloseTo(4.4);
  });

  it("200 trials that are known to cost cents run at once, taking turns at calls that could cost a dollar", async () => {
    const world = await payingTrials({ slots: 200, afterCalls: barrier(200) });
    const trials = many(200, trialOf([2], { mostCents: 100, likelyUsd: 0.02 }));
    expect(finishedIn(await world.launchAll(await world.launcher("a"), trials))).toBe(200);
  });
});

describe("at the end of a budget", { timeout: 120_000 }, () => {
  it("trials of unknown cost leave at most one unfinished", async () => {
    const world = await payingTrials({ slots: 200 });
    const launcher = await world.launcher("a", { budget: { usd: 20 } });
    expect(finishedIn(await world.launchAll(launcher, many(40, trialOf(many(10, 30)))))).toBe(6);
    expect(await launcher.left()).toMatchObject({ usd: 0 });
  });

  it("the oldest finish when a crowd proves a hundred times dearer than expected", async () => {
    const world = await payingTrials({ slots: 200 });
    const launcher = await world.launcher("a", { budget: { usd: 30 } });
    // Shared evenly, the budget would take each of them a quarter of the way.
    const results = await world.launchAll(launcher, many(40, trialOf(many(30, 10), { likelyUsd: 0.03 })));
    expect(finishedIn(results.slice(0, 3))).toBe(3);
    expect(await world.spent("a")).toBeLessThanOrEqual(30.1);
  });

  it("a trial does not wait for the money of one that is queued for its slot", async () => {
    const world = await payingTrials({ slots: 1, caps: { day: 4 } });
    const launchers = [await world.launcher("a"), await world.launcher("b")];
    const trials = [trialOf([10, 290], { mostCents: 300, likelyUsd: 0.1 })];
    const [[first]] = await Promise.all(launchers.map((launcher) => world.launchAll(launcher, trials)));
    expect(first.result).toMatchObject({ outcome: "passed", paid: { usd: 3 } });
  });
});

describe("while the server does not answer", () => {
  function unreachable() {
    const state = { isAway: true, tries: 0 };
    const link = (server) => ({
      ...server,
      reserve: (...request) =>
        ++state.tries && state.isAway ? Promise.reject(new Error("away")) : server.reserve(...request),
    });
    return { state, link };
  }

  it("a trial needs nothing of it, if the budget has room for every slot's limit", async () => {
    const { state, link } = unreachable();
    const world = await payingTrials({ slots: 20, link });
    expect(finishedIn(await world.launchAll(await world.launcher("a"), [trialOf([100, 100, 100])]))).toBe(1);
    expect(state.tries).toBe(0);
  });

  it("a call that needs more waits, and is sent once it answers", async () => {
    const { state, link } = unreachable();
    const world = await payingTrials({ slots: 200, link });
    const results = world.launchAll(await world.launcher("a"), [trialOf([100], { likelyUsd: 0.1 })]);
    await vi.waitUntil(() => state.tries > 0, 20_000);
    expect(world.billed.usd).toBe(0);
    state.isAway = false;
    expect(await results).toMatchObject([{ result: { outcome: "passed", paid: { usd: 1 } } }]);
  });
});

it("a request that was overtaken gives back nothing, and a server that has just started grants more", async () => {
  const before = await jobServer({ slots: 200 });
  const claims = [];
  before.work((_, claim) => void claims.push(claim));
  void (await before.launcher("a")).launch("trial-1", { ...order(5), likelyUsd: 0.1 }, signal);
  await vi.waitUntil(() => claims.length > 0, 20_000);

  const { server, store } = await jobServer({ dir: before.store.dir });
  const request = { spent: { usd: 0, tokens: 0 }, keepUsd: 0, nextUsd: 0 };
  const call = { leastUsd: 1, totalUsd: 2, waitedMs: 0 };
  expect(await server.reserve(claims[0], { ...request, sequence: 2, call })).toMatchObject({ allowanceUsd: 2 });
  expect(await server.reserve(claims[0], { ...request, sequence: 1 })).toBeUndefined();
  expect(await fundedJobs(store.db)).toMatchObject([{ reservedUsd: 2 }]);
});

it("spend passes no ceiling by more than one answer, and every launch ends", { timeout: 300_000 }, async () => {
  const MOST_CENTS = 40;
  const trial = fc
    .record({
      cents: fc.array(fc.integer({ min: 1, max: MOST_CENTS }), { minLength: 1, maxLength: 3 }),
      likelyUsd: fc.constantFrom(undefined, 0.01, 0.01, 0.3),
    })
    .map(({ cents, likelyUsd }) => trialOf(cents, { usd: 2, mostCents: MOST_CENTS, likelyUsd }));
  const dollars = fc.integer({ min: 1, max: 5 });
  const assessment = fc.record({ usd: dollars, trials: fc.array(trial, { minLength: 8, maxLength: 16 }) });
  const scenario = fc.record({
    slots: fc.constantFrom(2, 8, 200),
    cap: fc.constantFrom("pull", "repository", "day"),
    capUsd: dollars,
    assessments: fc.tuple(assessment, assessment),
    losesEvery: fc.integer({ min: 2, max: 9 }),
  });

  async function check({ slots, cap, capUsd, assessments, losesEvery }) {
    let answers = 0;
    const link = (server) => ({
      ...server,
      reserve: (...request) => server.reserve(...request).then((grant) => (++answers % losesEvery ? grant : undefined)),
    });
    const world = await payingTrials({ slots, caps: { [cap]: capUsd }, link });
    const spends = await Promise.all(
      assessments.map(async ({ usd, trials }, index) => {
        await world.launchAll(await world.launcher(`a${index}`, { budget: { usd } }), trials);
        const spent = await world.spent(`a${index}`);
        expect(spent).toBeLessThan(usd + MOST_CENTS / 100);
        return spent;
      }),
    );
    expect(spends[0] + spends[1]).toBeCloseTo(world.billed.usd);
    expect(world.billed.usd).toBeLessThan(capUsd + MOST_CENTS / 100);
    expect(await fundedJobs(world.store.db)).toEqual([]);
    for (const close of closers.splice(0).reverse()) await close();
  }
  await fc.assert(fc.asyncProperty(scenario, check), { seed: 1, numRuns: 8, endOnFailure: true });
});
