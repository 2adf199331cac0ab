import { Queue as BullQueue, Worker } from "bullmq";
import { Redis } from "ioredis";
import type { Log } from "../../util/log.ts";
import type { Queue } from "./queue.ts";

const PREFIX = "benchgate";
const RECONNECT_MS = 500;
const COMPLAIN_MS = 30_000;

/** Jobs through BullMQ. Nothing here waits for Redis: while it is away `add` rejects and consumers idle. */
export function redisQueue(url: string, log: Log): Queue {
  const connections: Redis[] = [];
  const lanes = new Map<string, BullQueue>();
  const workers: Worker[] = [];
  let complainedAt = 0;

  function onError(error: Error): void {
    if (Date.now() - complainedAt < COMPLAIN_MS) return;
    complainedAt = Date.now();
    log.warn({ error: error.message || String(error) }, "trouble with Redis; jobs wait until it is back");
  }

  function connect(options: { maxRetriesPerRequest: number | null; commandTimeout?: number }): Redis {
    const connection = new Redis(url, { ...options, retryStrategy: () => RECONNECT_MS }).on("error", onError);
    connections.push(connection);
    return connection;
  }

  const sender = connect({ maxRetriesPerRequest: 0, commandTimeout: 5000 });

  function laneNamed(name: string): BullQueue {
    const options = { connection: sender, prefix: PREFIX, skipWaitingForReady: true, skipVersionCheck: true };
    const lane = lanes.get(name) ?? new BullQueue(name, options).on("error", onError);
    lanes.set(name, lane);
    return lane;
  }

  return {
    async add(lane, job, attempt) {
      const options = { jobId: `${job}-${attempt}`, removeOnComplete: true, removeOnFail: true };
      await laneNamed(lane).add("job", { job }, options);
    },
    consume(lane, concurrency, handle) {
      const worker = new Worker<{ job: string }>(lane, ({ data }) => handle(data.job), {
        connection: connect({ maxRetriesPerRequest: null }),
        prefix: PREFIX,
        concurrency,
        runRetryDelay: RECONNECT_MS,
        // An id that a killed worker took and never claimed blocks its own re-sending until it is found stalled.
        lockDuration: 10_000,
        stalledInterval: 5000,
      }).on("error", onError);
      workers.push(worker);
      return { stop: () => worker.pause(true) };
    },
    async close() {
      await Promise.allSettled([
        ...workers.map((worker) => worker.close(true)),
        ...[...lanes.values()].map((lane) => lane.close()),
      ]);
      for (const connection of connections) connection.disconnect();
    },
  };
}
