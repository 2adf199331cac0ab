import fc from "fast-check";
import { sql } from "kysely";
import { expect, it, vi } from "vitest";
import { claimJob, dropJobs, finishJob, readJob, recordJob, renewJob } from "../../src/store/jobs.ts";
import { roomUnder, spendOf } from "../../src/store/spend.ts";
import { openStore } from "../../src/store/store.ts";
import { startWorker } from "../../src/worker/worker.ts";
import { HOST, jobServer, log, order, passed } from "../assess/job-server.ts";
import { scratch } from "../support/scratch.ts";

const accountOf = (assessment) => ({ assessment, repository: "acme/agent", pull: 1 });
const SPEC = { ...order(), allowanceUsd: 10 };
const [first, second] = ["first", "second"].map((token) => ({ job: "trial-1", token }));

async function claimed() {
  const jobs = await jobServer();
  const { db } = jobs.store;
  const send = (assessment = "a") => recordJob(db, "trial-1", accountOf(assessment), SPEC);
  await send();
  await claimJob(db, first);
  return { ...jobs, db, send, drop: () => dropJobs(db, { id: "trial-1" }) };
}

it("charges a late result only what its claim had not reported, and the claim that lost to it too", async () => {
  const { db, send, drop } = await claimed();
  await renewJob(db, first, { usd: 3, tokens: 300 });
  await drop();
  await send();
  await claimJob(db, second);
  await renewJob(db, second, { usd: 1, tokens: 100 });
  expect(await roomUnder(db, accountOf("a"), { assessment: 100 })).toMatchObject([{ unspent: 96, free: 87 }]);
  expect(await finishJob(db, first, passed(4))).toBe(true);
  expect((await spendOf(db, "a")).usd).toBe(5);
  expect(await finishJob(db, second, passed(2))).toBe(false);
  expect((await spendOf(db, "a")).usd).toBe(6);
});

it("keeps a late result that arrives while its job waits to be sent again", async () => {
  const { db, send, drop } = await claimed();
  await drop();
  await finishJob(db, first, passed(4));
  await send();
  expect(await readJob(db, "trial-1")).toMatchObject({ state: "done", result: passed(4) });
});

it("charges a claim's last report once a full disk has room again", async () => {
  const { db, beat } = await claimed();
  await sql`create trigger full before insert on ledger begin select raise(abort, 'disk is full'); end`.execute(db);
  await beat([{ ...first, spent: { usd: 3, tokens: 0 } }]);
  await sql`drop trigger full`.execute(db);
  await vi.waitFor(async () => expect((await spendOf(db, "a")).usd).toBe(3), 20_000);
});

it("charges a worker that is stopped while its result is being refused", async () => {
  const { store, server } = await jobServer();
  await recordJob(store.db, "trial-1", accountOf("a"), SPEC);
  async function runTrial(_, { spent }) {
    spent({ usd: 2, tokens: 200 });
    return { ...passed(2), detail: {} };
  }
  async function finish() {
    void worker.drain(0);
    throw new Error("The server is away");
  }
  const executor = { host: HOST, backoff: () => ({}), hold() {}, outages: () => [], runTrial };
  const worker = await startWorker({ ...server, finish }, executor, 1, log);
  await worker.handle("trial-1");
  expect(await spendOf(store.db, "a")).toEqual({ usd: 2, tokens: 200 });
});

const [job, pick] = [fc.constantFrom("trial-1", "trial-2"), fc.nat(20)];
const event = (kind, fields, weight) => ({ weight, arbitrary: fc.record({ kind: fc.constant(kind), ...fields }) });
const histories = fc.array(
  fc.oneof(
    event("send", { job, assessment: fc.constantFrom("a", "b") }, 4),
    event("claim", { job }, 4),
    event("drop", { job }, 3),
    event("spend", { pick, usd: fc.nat(3), tokens: fc.nat(2) }, 6),
    // Any of the claim's totals so far, since heartbeats can be repeated or overtake each other.
    event("heartbeat", { pick, age: fc.nat(2) }, 6),
    event("deliver", { pick, isCutShort: fc.boolean(), judgeShare: fc.constantFrom(0, 0.25) }, 3),
    event("restart", {}, 1),
  ),
  { minLength: 20, maxLength: 80, size: "max" },
);

function resultOf({ usd, tokens }, { isCutShort, judgeShare }) {
  const part = (share) => ({ usd: usd * share, tokens: tokens * share });
  const outcome = isCutShort ? { outcome: "error", fault: { kind: "allowance", message: "" } } : { outcome: "passed" };
  return {
    kind: "trial",
    result: { ...outcome, measures: {}, paid: part(1 - judgeShare), judgePaid: part(judgeShare) },
  };
}

it("counts every claim's spend exactly once, whatever the order of events", { timeout: 300_000 }, async () => {
  async function check(history) {
    const dir = scratch();
    let store = await openStore(dir, "transactions");
    const payers = new Map();
    const claims = [];
    const winners = new Map();
    const handlers = {
      async send({ job, assessment }) {
        await recordJob(store.db, job, accountOf(assessment), SPEC);
        if (!winners.has(job)) payers.set(job, assessment);
      },
      async claim({ job }) {
        const claim = { job, token: `token-${claims.length}` };
        if (await claimJob(store.db, claim))
          claims.push({ claim, payer: payers.get(job), totals: [{ usd: 0, tokens: 0 }], heard: 0 });
      },
      drop: ({ job }) => dropJobs(store.db, { id: job }),
      spend({ usd, tokens }, { totals, result }) {
        if (!result) totals.push({ usd: totals.at(-1).usd + usd, tokens: totals.at(-1).tokens + tokens });
      },
      async heartbeat({ age }, worker) {
        const index = Math.max(0, worker.totals.length - 1 - age);
        await renewJob(store.db, worker.claim, worker.totals[index]);
        worker.heard = Math.max(worker.heard, index);
      },
      async deliver(ending, worker) {
        const isRepeat = worker.result !== undefined;
        worker.result ??= resultOf(worker.totals.at(-1), ending);
        worker.heard = worker.totals.length - 1;
        const won = await finishJob(store.db, worker.claim, worker.result);
        expect(won && isRepeat).toBe(false);
        if (won && !ending.isCutShort) winners.set(worker.claim.job, worker.result);
      },
      async restart() {
        await store.close();
        store = await openStore(dir, "transactions");
      },
    };
    for (const event of history) {
      const worker = claims[event.pick % claims.length];
      if ("pick" in event && !worker) continue;
      await handlers[event.kind](event, worker);
      for (const assessment of ["a", "b"]) {
        const heard = claims.filter(({ payer }) => payer === assessment).map(({ totals, heard }) => totals[heard]);
        const sum = (key) => heard.reduce((total, spend) => total + spend[key], 0);
        expect(await spendOf(store.db, assessment)).toEqual({ usd: sum("usd"), tokens: sum("tokens") });
      }
    }
    for (const [job, result] of winners) expect((await readJob(store.db, job)).result).toEqual(result);
    await store.close();
  }
  await fc.assert(fc.asyncProperty(histories, check), { seed: 1, numRuns: 150 });
});
