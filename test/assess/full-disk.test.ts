import { sql } from "kysely";
import { expect, it, vi } from "vitest";
import { readJob, recordJob } from "../../src/store/jobs.ts";
import { startWorker } from "../../src/worker/worker.ts";
import { closers, HOST, jobServer, log, order, passed } from "./job-server.ts";

const ACCOUNT = { assessment: "a", repository: "acme/agent", pull: 1 };

it("a worker leaves jobs to others while its disk is full", async () => {
  const { store, server } = await jobServer();
  await recordJob(store.db, "trial-1", ACCOUNT, { ...order(), allowanceUsd: 1 });
  const heartbeat = vi.fn(server.heartbeat);
  const executor = {
    host: HOST,
    backoff: () => ({}),
    hold() {},
    outages: () => [],
    runTrial: async () => ({ ...passed(1), detail: {} }),
  };
  let full = "/data";
  const worker = await startWorker({ ...server, heartbeat }, executor, 2, log, () => full);
  closers.push(() => worker.drain(0));
  await worker.handle("trial-1");
  expect(heartbeat.mock.lastCall[0].slots).toBe(0);
  expect((await readJob(store.db, "trial-1")).state).toBe("queued");
  full = undefined;
  await worker.handle("trial-1");
  expect((await readJob(store.db, "trial-1")).state).toBe("done");
});

it("the store names a full disk as the cause, and goes on once there is room", async () => {
  const { db } = (await jobServer()).store;
  const spec = { kind: "preflight", tasks: ["x".repeat(100_000)] };
  const write = () => db.transaction().execute((tx) => recordJob(tx, "preflight-1", ACCOUNT, spec));
  await sql`pragma max_page_count = 1`.execute(db);
  await expect(write()).rejects.toThrow("disk is full");
  await sql`pragma max_page_count = 10000`.execute(db);
  const refused = db
    .transaction()
    .execute((tx) => recordJob(tx, "preflight-1", ACCOUNT, spec).then(() => Promise.reject()));
  await refused.catch(() => {});
  expect(await write()).toBe(1);
});
