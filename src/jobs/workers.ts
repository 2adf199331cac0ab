import type { Backoff } from "../domain/backoff.ts";
import { createBackoffTable } from "../domain/backoff.ts";
import type { Host } from "../domain/job.ts";
import { type Heartbeat, laneOf } from "../domain/job-protocol.ts";
import type { Outage } from "../domain/trial.ts";

const SILENCE_MS = 15_000;

export interface Lane {
  host: Host;
  workers: number;
  slots: number;
}

/** The workers that have been heard from lately, and the pauses that providers have asked of any of them. */
export interface Fleet {
  /** Notes a worker, and returns the pauses that all must keep. */
  hear(beat: Heartbeat): Backoff;
  /** Most slots first. */
  lanes(): Lane[];
  slots(lane: string): number;
  /** The models that any worker is waiting for. */
  outages(): Outage[];
}

export function createFleet(): Fleet {
  const workers = new Map<string, { host: Host; lane: string; slots: number; outages: Outage[]; heardAt: number }>();
  const pauses = createBackoffTable();

  function byLane(): Map<string, Lane> {
    const lanes = new Map<string, Lane>();
    for (const [id, { host, lane, slots, heardAt }] of workers) {
      if (Date.now() - heardAt > SILENCE_MS) workers.delete(id);
      else {
        const sofar = lanes.get(lane) ?? { workers: 0, slots: 0 };
        lanes.set(lane, { host, workers: sofar.workers + 1, slots: sofar.slots + slots });
      }
    }
    return lanes;
  }

  return {
    hear({ worker, host, slots, backoff, outages = [] }) {
      workers.set(worker, { host, lane: laneOf(host), slots, outages, heardAt: Date.now() });
      pauses.add(backoff);
      return pauses.remaining();
    },
    lanes: () => [...byLane().values()].filter(({ slots }) => slots > 0).sort((a, b) => b.slots - a.slots),
    slots: (lane) => byLane().get(lane)?.slots ?? 0,
    outages: () =>
      [...workers.values()].flatMap(({ outages, heardAt }) => (Date.now() - heardAt > SILENCE_MS ? [] : outages)),
  };
}
