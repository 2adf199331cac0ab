import { setImmediate } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { dropJobs, recordJob } from "../../src/store/jobs.ts";
import { spendOf } from "../../src/store/spend.ts";
import { scratch } from "../support/scratch.ts";
import { jobServer, order, passed, signal } from "./job-server.ts";

const launchMany = (launcher, count, usd) =>
  Promise.all(
    Array.from({ length: count }, (_, i) => launcher.launch(`trial-${launcher.assessment}-${i}`, order(usd), signal)),
  );

/** Spends all that a trial is allowed, as the gateway would let the greediest agent. */
const greedy = async ({ allowanceUsd, limits }) => {
  await setImmediate();
  const report = passed(allowanceUsd);
  if (allowanceUsd < limits.usd)
    Object.assign(report.result, { outcome: "error", fault: { kind: "allowance", message: "" } });
  return report;
};

describe("spend", () => {
  it("stays within the budget however many trials run at once", async () => {
    const jobs = await jobServer({ slots: 8 });
    jobs.work(greedy);
    const launcher = await jobs.launcher("a", { budget: { usd: 10 } });
    const results = await launchMany(launcher, 20, 3);
    expect(results.filter(Boolean)).toHaveLength(3);
    expect((await spendOf(jobs.store.db, "a")).usd).toBe(10);
    expect(await launcher.left()).toMatchObject({ usd: 0, trials: 997 });
    expect(launcher.capReached()).toBeUndefined();
  });

  it.each([
    ["pull", { pull: 1 }, { pull: 2 }],
    ["repository", { pull: 2 }, { repository: "acme/other" }],
    ["day", { repository: "acme/other" }, undefined],
  ])("stays under the operator's cap for a %s, across assessments", async (cap, within, apart) => {
    const jobs = await jobServer({ slots: 8, caps: { [cap]: 7 } });
    jobs.work(greedy);
    const launchers = [await jobs.launcher("a"), await jobs.launcher("b", within)];
    const results = await Promise.all(launchers.map((launcher) => launchMany(launcher, 10, 1)));
    expect(results.flat().filter(Boolean)).toHaveLength(7);
    expect(launchers[0].capReached()).toEqual({ kind: "operator-cap", cap, usd: 7 });
    if (apart) expect((await launchMany(await jobs.launcher("c", apart), 2, 1)).filter(Boolean)).toHaveLength(2);
  });

  it("includes what a cancelled trial had used, once", async () => {
    const jobs = await jobServer();
    const claims = [];
    jobs.work((_, claim) => void claims.push(claim));
    void launchMany(await jobs.launcher("a"), 1, 5);
    await vi.waitFor(() => expect(claims).toHaveLength(1));
    const running = (usd) => [{ ...claims[0], spent: { usd, tokens: 100 * usd } }];
    expect((await jobs.beat(running(1))).stop).toEqual([]);
    await dropJobs(jobs.store.db, { assessment: "a" });
    expect((await jobs.beat(running(2))).stop).toEqual([claims[0].token]);
    await jobs.beat(running(2));
    expect(await spendOf(jobs.store.db, "a")).toEqual({ usd: 2, tokens: 200 });
  });
});

describe("a trial", () => {
  it("is launched no more often than the budget allows", async () => {
    const jobs = await jobServer({ slots: 8 });
    jobs.work(async () => passed(0));
    expect((await launchMany(await jobs.launcher("a", { budget: { trials: 5 } }), 20)).filter(Boolean)).toHaveLength(5);
    expect(await (await jobs.launcher("a", { budget: { trials: 7 } })).left()).toMatchObject({ trials: 2 });
  });

  it("counts once when its result arrives twice", async () => {
    const jobs = await jobServer();
    let repeated = 0;
    jobs.work(async (_, claim) => {
      expect(await jobs.server.claim({ ...claim, token: "another" })).toBeUndefined();
      await jobs.server.finish(claim, passed(1));
      await jobs.server.finish(claim, passed(1));
      repeated += 1;
    });
    await launchMany(await jobs.launcher("a"), 3, 5);
    await vi.waitUntil(() => repeated === 3);
    expect((await spendOf(jobs.store.db, "a")).usd).toBe(3);
  });

  it("is sent again when its worker goes silent", async () => {
    const jobs = await jobServer({ leaseMs: 1 });
    let runs = 0;
    jobs.work(() => (++runs === 1 ? undefined : passed(1)));
    expect(await launchMany(await jobs.launcher("a"), 1)).toMatchObject([{ result: { outcome: "passed" } }]);
    expect(runs).toBe(2);
  });

  it("is sent again when the assessment that first asked for it is cancelled", async () => {
    const jobs = await jobServer();
    const spec = { ...order(), allowanceUsd: 1 };
    await recordJob(jobs.store.db, "trial-shared", { assessment: "a", repository: "acme/agent", pull: 2 }, spec);
    const waiting = (await jobs.launcher("b")).launch("trial-shared", order(), signal);
    await vi.waitUntil(() => jobs.load().queued === 1);
    await dropJobs(jobs.store.db, { assessment: "a" });
    jobs.work(() => passed(1));
    expect(await waiting).toMatchObject({ result: { outcome: "passed" } });
  });

  it("is not run again by a server that restarts while it is out", async () => {
    const dir = scratch();
    const before = await jobServer({ dir });
    const claims = [];
    before.work((_, claim) => void claims.push(claim));
    void launchMany(await before.launcher("a"), 2);
    await vi.waitFor(() => expect(claims).toHaveLength(2));

    const after = await jobServer({ dir });
    after.work((_, claim) => void claims.push(claim));
    await after.server.finish(claims[0], passed(1));
    const resumed = launchMany(await after.launcher("a"), 2);
    await vi.waitUntil(() => after.load().running === 1);
    await after.server.finish(claims[1], passed(1));
    expect((await resumed).filter(Boolean)).toHaveLength(2);
    expect(claims).toHaveLength(2);
  });
});

it("a small assessment is not starved by a large one", async () => {
  const jobs = await jobServer({ slots: 2 });
  const ran = [];
  jobs.work(async (_, { job }) => {
    ran.push(job);
    await setImmediate();
    return passed(0);
  });
  const large = launchMany(await jobs.launcher("large"), 100);
  await launchMany(await jobs.launcher("small"), 4);
  expect(ran.length).toBeLessThan(20);
  await large;
});
