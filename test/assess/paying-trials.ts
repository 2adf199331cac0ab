import { laneOf } from "../../src/domain/job-protocol.ts";
import { spendOf } from "../../src/store/spend.ts";
import { startWorker } from "../../src/worker/worker.ts";
import { completion, gatewayTo, hostThat } from "../gateway/support.ts";
import { closers, HOST, jobServer, log, signal } from "./job-server.ts";

/** A token of an answer costs a cent, and a prompt next to nothing. */
const PRICES = JSON.stringify({ "openai/x": { input: 0.001, output: 10_000 } });

/** A trial whose agent makes one call for each of `cents`, and allows each an answer of `mostCents`. */
export const trialOf = (cents, { usd = 5, mostCents = Math.max(...cents), ...more } = {}) => ({
  kind: "trial",
  model: "openai/x",
  access: { models: [] },
  limits: { usd, tokens: 1e9 },
  agent: { cents, mostCents },
  ...more,
});

/**
 * A real store, dispatcher, worker and gateway. The agent runs in this process, so that hundreds can run at once.
 * `beforeAnswer` may hold up the model, `afterCalls` an agent, and `link` stands between the worker and the server.
 */
export async function payingTrials({ beforeAnswer, afterCalls, link = (server) => server, ...options }) {
  const jobs = await jobServer({ ...options, slots: 0 });
  const billed = { usd: 0 };
  const host = await hostThat(async ({ body }) => {
    await beforeAnswer?.();
    billed.usd += body.cents / 100;
    return completion("Hi", { prompt_tokens: 0, completion_tokens: body.cents });
  });
  const gateway = gatewayTo(host.url, { BENCHGATE_PRICES: PRICES });

  async function runTrial({ agent, allowanceUsd, ...spec }, context) {
    const obtainable = context.reservation ? spec.limits.usd : allowanceUsd;
    const session = await gateway.open({ ...spec, ...context, allowanceUsd: obtainable, mask: [] });
    session.startClock(600);
    for (const cents of agent.cents) {
      const body = JSON.stringify({ model: "x", messages: [], max_tokens: agent.mostCents, cents });
      const reply = await fetch(`${session.url}/v1/chat/completions`, { method: "POST", body, signal: context.signal });
      await reply.text();
      if (!reply.ok) break;
    }
    await afterCalls?.();
    const { fault, paid, measures } = await session.close();
    return { result: { outcome: fault ? "error" : "passed", fault, paid, measures }, detail: {} };
  }

  const executor = { host: HOST, ...gateway, runTrial };
  const worker = await startWorker(link(jobs.server), executor, options.slots, log);
  jobs.queue.consume(laneOf(HOST), options.slots, worker.handle);
  closers.push(() => worker.drain(0));
  let launched = 0;
  return {
    ...jobs,
    billed,
    launchAll: (launcher, trials) =>
      Promise.all(trials.map((trial) => launcher.launch(`trial-${launched++}`, trial, signal))),
    spent: async (assessment) => (await spendOf(jobs.store.db, assessment)).usd,
  };
}

/** Holds everyone who calls it until `count` have. */
export function barrier(count) {
  const waiting = [];
  return () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) >= count) for (const go of waiting) go();
    });
}
