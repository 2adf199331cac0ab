import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { dropJobs, recordJob } from "../../src/store/jobs.ts";
import { spendOf } from "../../src/store/spend.ts";
import { scratch } from "../support/scratch.ts";
import { order, passed, signal, workbench } from "./bench.ts";

const launchMany = (launcher, count, usd) =>
  Promise.all(
    Array.from({ length: count }, (_, i) => launcher.launch(`trial-${launcher.assessment}-${i}`, order(usd), signal)),
  );

/** Spends all that a trial is allowed, as the gateway would let the greediest agent. */
const greedy = async ({ allowanceUsd, limits }) => {
  await sleep(5);
  const report = passed(allowanceUsd);
  if (allowanceUsd < limits.usd)
    Object.assign(report.result, { outcome: "error", fault: { kind: "allowance", message: "" } });
  return report;
};

describe("spend", () => {
  it("stays within the budget however many trials run at once", async () => {
    const bench = await workbench({ slots: 8 });
    bench.work(greedy);
    const launcher = await bench.launcher("a", { budget: { usd: 10 } });
    const results = await launchMany(launcher, 20, 3);
    expect(results.filter(Boolean)).toHaveLength(3);
    expect((await spendOf(bench.store.db, "a")).usd).toBe(10);
    expect(await launcher.left()).toMatchObject({ usd: 0, trials: 997 });
    expect(launcher.capReached()).toBeUndefined();
  });

  it.each([
    ["pull", { pull: 1 }, { pull: 2 }],
    ["repository", { pull: 2 }, { repository: "acme/other" }],
    ["day", { repository: "acme/other" }, undefined],
  ])("stays under the operator's cap for a %s, across assessments", async (cap, within, apart) => {
    const bench = await workbench({ slots: 8, caps: { [cap]: 7 } });
    bench.work(greedy);
    const launchers = [await bench.launcher("a"), await bench.launcher("b", within)];
    const results = await Promise.all(launchers.map((launcher) => launchMany(launcher, 10, 1)));
    expect(results.flat().filter(Boolean)).toHaveLength(7);
    expect(launchers[0].capReached()).toEqual({ kind: "operator-cap", cap, usd: 7 });
    if (apart) expect((await launchMany(await bench.launcher("c", apart), 2, 1)).filter(Boolean)).toHaveLength(2);
  });

  it("includes what a cancelled trial had used, once", async () => {
    const bench = await workbench();
    const claims = [];
    bench.work((_, claim) => void claims.push(claim));
    void launchMany(await bench.launcher("a"), 1, 5);
    await vi.waitFor(() => expect(claims).toHaveLength(1));
    const running = (usd) => [{ ...claims[0], spent: { usd, tokens: 100 * usd } }];
    expect((await bench.beat(running(1))).stop).toEqual([]);
    await dropJobs(bench.store.db, { assessment: "a" });
    expect((await bench.beat(running(2))).stop).toEqual([claims[0].token]);
    await bench.beat(running(2));
    expect(await spendOf(bench.store.db, "a")).toEqual({ usd: 2, tokens: 200 });
  });
});

describe("a trial", () => {
  it("is launched no more often than the budget allows", async () => {
    const bench = await workbench({ slots: 8 });
    bench.work(async () => passed(0));
    expect((await launchMany(await bench.launcher("a", { budget: { trials: 5 } }), 20)).filter(Boolean)).toHaveLength(
      5,
    );
    expect(await (await bench.launcher("a", { budget: { trials: 7 } })).left()).toMatchObject({ trials: 2 });
  });

  it("counts once when its result arrives twice", async () => {
    const bench = await workbench();
    bench.work(async (_, claim) => {
      expect(await bench.desk.claim({ ...claim, token: "another" })).toBeUndefined();
      await bench.desk.finish(claim, passed(1));
      return passed(1);
    });
    await launchMany(await bench.launcher("a"), 3, 5);
    await sleep(20);
    expect((await spendOf(bench.store.db, "a")).usd).toBe(3);
  });

  it("is sent again when its worker goes silent", async () => {
    const bench = await workbench({ leaseMs: 1 });
    let runs = 0;
    bench.work(() => (++runs === 1 ? undefined : passed(1)));
    expect(await launchMany(await bench.launcher("a"), 1)).toMatchObject([{ result: { outcome: "passed" } }]);
    expect(runs).toBe(2);
  });

  it("is sent again when the assessment that first asked for it is cancelled", async () => {
    const bench = await workbench();
    const spec = { ...order(), allowanceUsd: 1 };
    await recordJob(bench.store.db, "trial-shared", { assessment: "a", repository: "acme/agent", pull: 2 }, spec);
    const waiting = (await bench.launcher("b")).launch("trial-shared", order(), signal);
    await sleep(20);
    await dropJobs(bench.store.db, { assessment: "a" });
    bench.work(() => passed(1));
    expect(await waiting).toMatchObject({ result: { outcome: "passed" } });
  });

  it("is not run again by a server that restarts while it is out", async () => {
    const dir = scratch();
    const before = await workbench({ dir });
    const claims = [];
    before.work((_, claim) => void claims.push(claim));
    void launchMany(await before.launcher("a"), 2);
    await vi.waitFor(() => expect(claims).toHaveLength(2));

    const after = await workbench({ dir });
    after.work((_, claim) => void claims.push(claim));
    await after.desk.finish(claims[0], passed(1));
    const resumed = launchMany(await after.launcher("a"), 2);
    await sleep(50);
    await after.desk.finish(claims[1], passed(1));
    expect((await resumed).filter(Boolean)).toHaveLength(2);
    expect(claims).toHaveLength(2);
  });
});

it("a small assessment is not starved by a large one", async () => {
  const bench = await workbench({ slots: 2 });
  const ran = [];
  bench.work(async (_, { job }) => {
    ran.push(job);
    await sleep(2);
    return passed(0);
  });
  const large = launchMany(await bench.launcher("large"), 100);
  await launchMany(await bench.launcher("small"), 4);
  expect(ran.length).toBeLessThan(20);
  await large;
});
