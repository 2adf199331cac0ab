import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { faultResult } from "../../src/domain/job-protocol.ts";
import { openJobClient } from "../../src/jobs/client.ts";
import { workerApi } from "../../src/server/api/workers.ts";
import { listen } from "../../src/server/listen.ts";
import { claimJob, readJob, recordJob } from "../../src/store/jobs.ts";
import { spendOf } from "../../src/store/spend.ts";
import { filesIn, flip } from "../support/damage.ts";
import { scratch } from "../support/scratch.ts";
import { closers, HOST, jobServer, order, passed, signal } from "./job-server.ts";

const TOKEN = "a token with spaces & signs";
const beat = (backoff = {}) => ({ worker: crypto.randomUUID(), host: HOST, slots: 1, running: [], backoff });

async function served() {
  const jobs = await jobServer();
  const api = workerApi(jobs.server, jobs.store.blobs, TOKEN);
  const state = { down: false };
  const answer = (request) => (state.down ? new Response("down", { status: 503 }) : api.fetch(request));
  const { url, close } = await listen(answer, { host: "127.0.0.1", port: 0 });
  closers.push(close);
  const remote = (dir = scratch(), token = TOKEN) => {
    const client = openJobClient(url, token, dir);
    closers.push(client.close);
    return client;
  };
  return { ...jobs, state, remote };
}

it("gives nothing to a worker with the wrong token", async () => {
  const { remote, store } = await served();
  const stranger = remote(scratch(), "some other token");
  await expect(stranger.heartbeat(beat())).rejects.toThrow("BENCHGATE_WORKER_TOKEN");
  await expect(stranger.blobs.path(await store.blobs.put(Buffer.from("source")))).rejects.toThrow(
    "BENCHGATE_WORKER_TOKEN",
  );
});

it("fetches a blob through an outage", async () => {
  const { remote, store, state } = await served();
  state.down = true;
  const path = remote().blobs.path(await store.blobs.put(Buffer.from("source")));
  setTimeout(() => Object.assign(state, { down: false }), 100);
  expect(readFileSync(await path, "utf8")).toBe("source");
});

it("delivers a result that its worker had died with", async () => {
  const { remote, store, state, launcher } = await served();
  const waiting = (await launcher("a")).launch("trial-1", order(), signal);
  const dir = scratch();
  const first = remote(dir);
  const claim = { job: "trial-1", token: "t" };
  await vi.waitFor(async () => expect(await first.claim(claim)).toMatchObject({ kind: "trial" }));
  const detail = await first.blobs.put(Buffer.from("transcript"));
  state.down = true;
  await expect(first.finish(claim, { ...passed(1), detail })).rejects.toThrow("503");

  state.down = false;
  await remote(dir).heartbeat(beat());
  expect(await waiting).toMatchObject({ detail, result: { outcome: "passed" } });
  expect(readFileSync(await store.blobs.path(detail), "utf8")).toBe("transcript");
});

it("grants a worker money for a call, and refuses a call that the budget cannot pay for", async () => {
  const { remote, launcher } = await served();
  void (await launcher("a", { budget: { usd: 3 } })).launch("trial-1", order(5), signal);
  const [client, claim] = [remote(), { job: "trial-1", token: "t" }];
  await vi.waitFor(async () => expect(await client.claim(claim)).toMatchObject({ kind: "trial" }));
  const ask = (sequence, usd) => {
    const call = { leastUsd: usd, totalUsd: usd, waitedMs: 0 };
    return client.reserve(claim, { sequence, spent: { usd: 0, tokens: 0 }, keepUsd: 0, nextUsd: usd, call });
  };
  expect(await ask(1, 2)).toEqual({ allowanceUsd: 2, spareUsd: 0 });
  expect(await ask(2, 4)).toMatchObject({ allowanceUsd: 0, isRefused: true });
});

it("passes one worker's backoff on to the others", async () => {
  const { remote } = await served();
  await remote().heartbeat(beat({ openai: 60_000 }));
  expect((await remote().heartbeat(beat())).backoff.openai).toBeGreaterThan(0);
});

const CLAIM = { job: "job-1", token: "t" };

async function servedWithClaim() {
  const jobs = await served();
  const { db } = jobs.store;
  await recordJob(
    db,
    CLAIM.job,
    { assessment: "a", repository: "acme/agent", pull: 1 },
    { ...order(), allowanceUsd: 5 },
  );
  await claimJob(db, CLAIM);
  return { ...jobs, db };
}

it("fetches a blob again when its own copy is damaged, and gives up at once when the server's is too", async () => {
  const { remote, store } = await served();
  const { blobs } = remote();
  const digest = await store.blobs.put(Buffer.from("source"));
  flip(await blobs.path(digest));
  expect(readFileSync(await blobs.path(digest), "utf8")).toBe("source");
  for (const file of [await blobs.path(digest), await store.blobs.path(digest)]) flip(file);
  await expect(blobs.path(digest)).rejects.toThrow("damaged");
});

it.each([
  ["a trial without its detail", (detail) => ({ ...passed(1), detail }), passed(1)],
  [
    "an error for a build",
    (digest) => ({ kind: "build", outcome: "built", build: { digest } }),
    expect.objectContaining({ outcome: "error" }),
  ],
])("delivers %s when the blob was damaged before it could be sent", async (_, resultWith, delivered) => {
  const { remote, db } = await servedWithClaim();
  const client = remote();
  const digest = await client.blobs.put(Buffer.from("bytes"));
  flip(await client.blobs.path(digest));
  await client.finish(CLAIM, resultWith(digest));
  expect((await readJob(db, CLAIM.job)).result).toEqual(delivered);
});

it.each([
  ["cut short", (text) => text.slice(0, 50)],
  ["changed", (text) => text.replace("passed", "failed")],
])("sets an unsent result aside that was %s", async (_, damage) => {
  const { remote, state } = await servedWithClaim();
  const dir = scratch();
  state.down = true;
  await expect(remote(dir).finish(CLAIM, passed(1))).rejects.toThrow("503");
  const [file] = filesIn(dir);
  writeFileSync(file, damage(readFileSync(file, "utf8")));
  remote(dir);
  expect(filesIn(dir)).toEqual([`${file}.damaged`]);
});

it("delivers a result that version 0.1.0 left unsent", async () => {
  const { remote, db } = await servedWithClaim();
  const dir = scratch({ [join("outbox", "t.json")]: JSON.stringify({ claim: CLAIM, result: passed(1) }) });
  await remote(dir).heartbeat(beat());
  await vi.waitFor(async () => expect((await readJob(db, CLAIM.job)).result).toEqual(passed(1)), 10_000);
});

it("reports what a job spent while the server was away, even after the worker has restarted", async () => {
  const { remote, db, state } = await servedWithClaim();
  const dir = scratch();
  state.down = true;
  const running = [{ ...CLAIM, spent: { usd: 3, tokens: 0 } }];
  await expect(remote(dir).heartbeat({ ...beat(), running })).rejects.toThrow("503");
  state.down = false;
  await remote(dir).heartbeat(beat());
  expect([await spendOf(db, "a"), filesIn(dir)]).toEqual([{ usd: 3, tokens: 0 }, []]);
});

it("charges a trial whose build is gone, stores no error for it, and tells the assessment", async () => {
  const { store, launcher, work } = await served();
  const [build, task] = [await store.blobs.put(Buffer.from("build")), await store.blobs.put(Buffer.from("task"))];
  flip(await store.blobs.path(build));
  work(() => faultResult("trial", "No build.", { usd: 1, tokens: 100 }));
  const launched = (await launcher("a")).launch("trial-1", { ...order(), build, task: { digest: task } }, signal);
  await expect(launched).rejects.toThrow(build);
  expect(await readJob(store.db, "trial-1")).toMatchObject({ state: "dropped", result: undefined });
  expect((await spendOf(store.db, "a")).usd).toBe(1);
});
