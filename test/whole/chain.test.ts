/** Which trials stand in for base, as pull requests go through the real server. bench/chain.ts is the long version. */
import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { agentFile, SIMULATED_MODEL, simulatedExecutor } from "../../bench/chain-executor.ts";
import { startChainServer } from "../../bench/chain-server.ts";
import { echoSuite, policyFile } from "../../demo/small-agents.ts";
import { rowsOf } from "../../src/cli/commands/export.ts";
import { meanMeasuresOf, retireTrials, trialsOfAssessment } from "../../src/store/trials.ts";

const model = { seed: 1, version: "june", meanTokensOf: () => 1000 };
const executor = simulatedExecutor(model);
let server;
beforeAll(async () => {
  server = await startChainServer(executor);
});
afterAll(() => server.close());

const HALF_BROKEN = { "task-1": 0, "task-2": 0, "task-3": 0 };

/** Its `assess` gives a PR's verdict, its trials, and where base's stored ones came from, as in "first head". */
function chainOf(name, policy = {}) {
  const gate = { tolerance: 30, maxCostIncrease: 100 };
  const settings = { model: SIMULATED_MODEL, publish: false, watch: false, quietSeconds: 0, gate };
  const files = { ...policyFile({ ...settings, coupling: { enabled: false }, ...policy }), ...echoSuite(6) };
  const repository = server.github.createRepository(`acme/${name}`, { files: { ...files, ...agentFile("start") } });
  const names = new Map();
  async function assess(name, pull) {
    const { id, verdict } = await server.assess(pull);
    names.set(id, name);
    const trials = await trialsOfAssessment(server.store.db, id);
    const history = trials.filter(({ stored, side }) => stored && side === "base");
    const sources = [...new Set(history.map(({ assessment, contender }) => `${names.get(assessment)} ${contender}`))];
    return {
      pull,
      verdict: verdict.verdict,
      trials,
      history,
      sources,
      heads: sources.filter((it) => /head$/.test(it)),
    };
  }
  const open = async (name, rates, parent = repository.tip()) =>
    assess(name, await repository.open({ head: repository.commit(agentFile(name, rates), parent) }));
  return { repository, assess, open };
}

it("uses the merged PRs' trials under every method and order, until a merged change starts anew", async () => {
  const { repository, open } = chainOf("order");
  const [first, late] = [await open("first"), await open("late"), await open("unmerged")];
  expect(first.sources).toEqual([]);
  await server.merge(first.pull, "squash");
  const second = await open("second");
  await server.merge(second.pull, "merge");
  const beforeLate = repository.tip();
  await server.merge(late.pull, "rebase");

  const early = await open("early");
  expect(early.heads).toEqual(["first head", "late head", "second head"]);
  expect(early.sources).toContain("first base");
  expect((await open("behind", {}, beforeLate)).heads).toEqual(["first head", "second head"]);

  const change = await open("change", HALF_BROKEN);
  expect(change.verdict).toBe("regression");
  const beforeChange = repository.tip();
  await server.merge(change.pull, "squash");
  await server.merge(early.pull, "squash");
  expect(await open("after")).toMatchObject({ verdict: "pass", sources: ["change head"] });
  expect((await open("older", {}, beforeChange)).heads).toEqual(["first head", "late head", "second head"]);
});

it("keeps a comparison's stored trials when its builds come again after more merges", async () => {
  const { repository, open, assess } = chainOf("again");
  await server.merge((await open("first")).pull, "squash");
  const before = await open("mine");
  await server.merge((await open("between")).pull, "squash");
  await repository.push({ "agent/between.json": null });
  const again = await assess("again", await repository.open({ files: agentFile("mine") }));
  expect(again.trials.map(({ id }) => id)).toEqual(before.trials.map(({ id }) => id));
  expect((await open("other")).heads).toEqual(["first head", "between head"]);
});

it("counts a recording once, and gives head the trials of the build that it reverts to", async () => {
  const { repository, open, assess } = chainOf("replay", { coupling: { enabled: true } });
  const [first, late] = [await open("first"), await open("late")];
  await server.merge(first.pull, "squash");
  await server.merge(late.pull, "squash");
  const { history, trials } = await open("next");
  expect(history.some(({ finished }) => finished.result.replayed?.calls)).toBe(true);
  expect(new Set(history.map(({ origin }) => origin.id)).size).toBe(history.length);
  expect(trials.some(({ stored, request }) => !stored && history.some(({ id }) => id === request.replay?.of))).toBe(
    true,
  );
  expect(rowsOf(trials)).toHaveLength(trials.filter(({ finished }) => finished).length);

  const revert = await assess("revert", await repository.open({ files: { "agent/late.json": null } }));
  expect(revert.trials.some(({ stored, side }) => stored && side === "head")).toBe(true);
  expect(revert.heads).not.toContain("first head");
  expect(new Set(revert.trials.map(({ id }) => id)).size).toBe(revert.trials.length);
});

it("leaves out trials that ran ahead, were retired, or were answered by another version", async () => {
  const { db } = server.store;
  const { open } = chainOf("left-out");
  const comparisonOf = ({ trials }) => trials.find(({ stored }) => !stored).comparison;
  const merged = [];
  for (const name of ["ahead", "retired", "kept"]) merged.push(await open(name));
  for (const { pull } of merged) await server.merge(pull, "merge");
  const ahead = { request: sql`json_set(request, '$.purpose', 'ahead')` };
  await db.updateTable("trials").set(ahead).where("comparison", "=", comparisonOf(merged[0])).execute();
  await retireTrials(db, comparisonOf(merged[1]));
  expect((await open("next")).heads).toEqual(["kept head"]);
  model.version = "july";
  expect((await open("new-version")).sources).toEqual([]);

  const { tokens, costUsd, durationS } = await meanMeasuresOf(db, "acme/left-out");
  expect(tokens / 1000).toBeCloseTo(1, 0);
  expect([costUsd, durationS]).toEqual([expect.closeTo(tokens / 1e6), expect.closeTo(tokens / 1000)]);
  expect(await meanMeasuresOf(db, "acme/unknown")).toEqual({});
});

it("stores a trial that ran ahead under the round that adopts it, and uses no other as history", async () => {
  const gate = { tolerance: 3, maxCostIncrease: 100 };
  const files = {
    ...policyFile({ model: SIMULATED_MODEL, publish: false, coupling: { enabled: false }, gate }),
    ...echoSuite(30),
    ...agentFile("start"),
  };
  const repository = server.github.createRepository("acme/ahead", { files });
  // The first task keeps each round waiting, long after the others have ended.
  const { runTrial } = executor;
  const slowed = vi.spyOn(executor, "runTrial").mockImplementation(async (spec, context) => {
    if (spec.task.name === "task-1") await sleep(600);
    return runTrial(spec, context);
  });
  onTestFinished(() => slowed.mockRestore());
  const pull = await repository.open({ files: agentFile("change") });
  const { id, verdict } = await server.assess(pull);
  const trials = await trialsOfAssessment(server.store.db, id);
  const adopted = trials.filter(({ request }) => request.adopts !== undefined);
  expect([verdict.verdict, adopted.length > 0]).toEqual(["pass", true]);
  for (const { id, request } of adopted) expect([request.adopts, request.purpose]).toEqual([id, undefined]);

  await server.merge(pull, "merge");
  const next = await server.assess(await repository.open({ files: agentFile("next") }));
  const history = (await trialsOfAssessment(server.store.db, next.id)).filter(({ stored }) => stored);
  const counted = trials.filter(({ finished, request }) => finished && request.purpose !== "ahead");
  expect(history.map(({ id }) => id)).toEqual(counted.map(({ id }) => id));
});
