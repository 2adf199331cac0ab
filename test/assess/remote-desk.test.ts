import { readFileSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { listen } from "../../src/server/listen.ts";
import { workerApi } from "../../src/server/worker-api.ts";
import { openRemoteDesk } from "../../src/services/remote-desk.ts";
import { scratch } from "../support/scratch.ts";
import { closers, HOST, order, passed, signal, workbench } from "./bench.ts";

const TOKEN = "a token with spaces & signs";
const beat = (backoff = {}) => ({ worker: crypto.randomUUID(), host: HOST, slots: 1, running: [], backoff });

async function served() {
  const bench = await workbench();
  const api = workerApi(bench.desk, bench.store.blobs, TOKEN);
  const state = { down: false };
  const answer = (request) => (state.down ? new Response("down", { status: 503 }) : api.fetch(request));
  const { url, close } = await listen(answer, { host: "127.0.0.1", port: 0 });
  closers.push(close);
  const remote = (dir = scratch(), token = TOKEN) => {
    const desk = openRemoteDesk(url, token, dir);
    closers.push(desk.close);
    return desk;
  };
  return { ...bench, state, remote };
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

it("passes one worker's backoff on to the others", async () => {
  const { remote } = await served();
  await remote().heartbeat(beat({ openai: 60_000 }));
  expect((await remote().heartbeat(beat())).backoff.openai).toBeGreaterThan(0);
});
