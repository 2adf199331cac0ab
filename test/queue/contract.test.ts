import { randomUUID } from "node:crypto";
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { startRedis } from "../../demo/redis.ts";
import { inProcessQueue } from "../../src/jobs/queue/in-process.ts";
import { redisQueue } from "../../src/jobs/queue/redis.ts";
import { describeWith } from "../support/needs.ts";

const log = { info() {}, warn() {}, error() {} };
const soon = (check) => vi.waitFor(check, { timeout: 30_000 });
const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((queue) => queue.close())));

function contract(make) {
  const open = () => {
    const queue = make();
    opened.push(queue);
    return { queue, lane: randomUUID(), seen: [] };
  };

  it("hands over jobs oldest first, also those added before there was a consumer", async () => {
    const { queue, lane, seen } = open();
    for (const job of ["a", "b", "c"]) await queue.add(lane, job, 1);
    queue.consume(lane, 1, async (job) => void seen.push(job));
    await soon(() => expect(seen).toEqual(["a", "b", "c"]));
  });

  it("holds one copy of an attempt, and takes the job again once it has been handled", async () => {
    const { queue, lane, seen } = open();
    for (const [job, attempt] of [
      ["a", 1],
      ["a", 1],
      ["a", 2],
      ["end", 1],
    ])
      await queue.add(lane, job, attempt);
    queue.consume(lane, 1, async (job) => void seen.push(job));
    await soon(() => expect(seen).toEqual(["a", "a", "end"]));
    await queue.add(lane, "a", 1);
    await soon(() => expect(seen).toHaveLength(4));
  });

  it("keeps lanes apart, and runs no more at once than asked", async () => {
    const { queue, lane, seen } = open();
    const releases = [];
    await queue.add("other", "stray", 1);
    for (const job of ["a", "b", "c"]) await queue.add(lane, job, 1);
    queue.consume(lane, 2, (job) => new Promise((resolve) => seen.push(job) && releases.push(resolve)));
    await soon(() => expect(seen.toSorted()).toEqual(["a", "b"]));
    releases[0]();
    await soon(() => expect(seen.toSorted()).toEqual(["a", "b", "c"]));
    for (const release of releases) release();
  });

  it("goes on after a handler throws", async () => {
    const { queue, lane, seen } = open();
    queue.consume(lane, 1, async (job) => {
      seen.push(job);
      throw new Error("failed");
    });
    await queue.add(lane, "a", 1);
    await queue.add(lane, "b", 1);
    await soon(() => expect(seen).toEqual(["a", "b"]));
  });
  return open;
}

describe("the in-process queue", () => void contract(inProcessQueue));

describeWith(["redis-server"], "the Redis queue", () => {
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterAll(() => redis.stop());
  const open = contract(() => redisQueue(redis.url, log));

  it("rejects while Redis is down, and works again when it is back and empty", async () => {
    const { queue, lane, seen } = open();
    queue.consume(lane, 1, async (job) => void seen.push(job));
    await queue.add(lane, "before", 1);
    await soon(() => expect(seen).toEqual(["before"]));
    await redis.stop();
    await expect(queue.add(lane, "during", 1)).rejects.toThrow();
    await redis.start();
    await soon(() => queue.add(lane, "after", 1));
    await soon(() => expect(seen).toContain("after"));
  });
});
