import { setMaxListeners } from "node:events";
import { afterEach } from "vitest";
import { laneOf } from "../../src/domain/job-protocol.ts";
import { createDispatcher } from "../../src/jobs/dispatcher.ts";
import { openLauncher } from "../../src/jobs/launcher.ts";
import { inProcessQueue } from "../../src/jobs/queue/in-process.ts";
import { openStore } from "../../src/store/store.ts";
import { scratch } from "../support/scratch.ts";

export const HOST = { sandbox: "none", platform: "test", nodeMajor: 20, providers: {} };
export const log = { info() {}, warn() {}, error() {} };
export const signal = new AbortController().signal;
setMaxListeners(0, signal);

export const closers = [];
afterEach(async () => {
  for (const close of closers.splice(0).reverse()) await close();
});

export const order = (usd = 1) => ({ kind: "trial", model: "openai/x", access: { models: [] }, limits: { usd } });
export const passed = (usd) => ({
  kind: "trial",
  result: { outcome: "passed", measures: {}, paid: { usd, tokens: 100 * usd } },
});

/** A real store, queue and dispatcher. The test plays the worker, through `work`. */
export async function jobServer({ slots = 4, caps = {}, leaseMs, dir = scratch() } = {}) {
  const store = await openStore(dir);
  const queue = inProcessQueue();
  const dispatcher = createDispatcher(store, queue, log, leaseMs);
  const { server } = dispatcher;
  const beat = (running = []) => server.heartbeat({ worker: "w", host: HOST, slots, running, backoff: {} });
  await beat();
  closers.push(() => store.close(), dispatcher.close);
  return {
    store,
    queue,
    dispatcher,
    server,
    load: dispatcher.load,
    beat,
    launcher: (assessment, { budget = {}, pull = 1, repository = "acme/agent", signal: own = signal } = {}) =>
      openLauncher(
        { store, dispatcher, host: HOST, signal: own, account: { assessment, repository, pull } },
        { budget: { usd: 100, trials: 1000, minutes: 10, ...budget }, caps, startedAt: Date.now() },
      ).then((launcher) => ({ ...launcher, assessment })),
    work: (perform) =>
      queue.consume(laneOf(HOST), slots, async (job) => {
        const claim = { job, token: crypto.randomUUID() };
        const spec = await server.claim(claim);
        const result = spec && (await perform(spec, claim));
        if (result) await server.finish(claim, result);
      }),
  };
}
