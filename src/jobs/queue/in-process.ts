import PQueue from "p-queue";
import type { Queue } from "./queue.ts";

interface Lane {
  jobs: PQueue;
  held: Set<string>;
  handle?: (job: string) => Promise<void>;
}

export function inProcessQueue(): Queue {
  const lanes = new Map<string, Lane>();

  function laneNamed(name: string): Lane {
    const lane = lanes.get(name) ?? { jobs: new PQueue({ autoStart: false }), held: new Set() };
    lanes.set(name, lane);
    return lane;
  }

  return {
    async add(name, job, attempt) {
      const lane = laneNamed(name);
      const key = `${job}-${attempt}`;
      if (lane.held.has(key)) return;
      lane.held.add(key);
      const release = (): boolean => lane.held.delete(key);
      lane.jobs.add(async () => lane.handle?.(job)).then(release, release);
    },
    consume(name, concurrency, handle) {
      const lane = laneNamed(name);
      lane.handle = handle;
      lane.jobs.concurrency = concurrency;
      lane.jobs.start();
      return { stop: async () => lane.jobs.pause() };
    },
    async close() {
      for (const { jobs } of lanes.values()) jobs.clear();
    },
  };
}
