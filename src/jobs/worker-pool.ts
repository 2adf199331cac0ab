/** The workers that have sent a heartbeat lately, and the pauses that providers have asked of any of them. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Backoff } from "../domain/backoff.ts";
import { createBackoffTable } from "../domain/backoff.ts";
import type { Host } from "../domain/job.ts";
import type { Heartbeat } from "../domain/job-protocol.ts";
import { laneOf } from "../domain/job-protocol.ts";
import { providerOf } from "../domain/policy/agent.ts";
import type { Outage } from "../domain/trial.ts";

/** Workers send a heartbeat each second. One that misses this many is taken to be gone. */
const SILENCE_MS = 15_000;
/** Long enough for workers to find a restarted server, or to be restarted themselves. */
const LANE_WAIT_MS = 60_000;
const POLL_MS = 200;

export interface WorkerPool {
  /** Records a heartbeat, and returns the pauses that all workers must keep. */
  record(beat: Heartbeat): Backoff;
  /** How many workers are in a lane that takes jobs. */
  count(): number;
  /** How many jobs can run at once, in one lane or in all. */
  slots(lane?: string): number;
  /** Each kind of worker that takes jobs, the one with the most slots first. */
  hosts(): Host[];
  /** Whether some worker names the job, or has sent no heartbeat after `since` to show that it does not. */
  mayHold(job: string, since: number): boolean;
  /** The models that any worker is waiting for. */
  outages(): Outage[];
}

export function createWorkerPool(): WorkerPool {
  const workers = new Map<string, Heartbeat & { lane: string; at: number }>();
  const pauses = createBackoffTable();

  function alive(): (Heartbeat & { lane: string; at: number })[] {
    for (const [id, { at }] of workers) if (Date.now() - at > SILENCE_MS) workers.delete(id);
    return [...workers.values()];
  }

  function slots(lane?: string): number {
    return alive().reduce((sum, worker) => sum + (lane === undefined || worker.lane === lane ? worker.slots : 0), 0);
  }

  return {
    record(beat) {
      workers.set(beat.worker, { ...beat, lane: laneOf(beat.host), at: Date.now() });
      pauses.add(beat.backoff);
      return pauses.remaining();
    },
    count: () => alive().filter(({ lane }) => slots(lane) > 0).length,
    slots,
    hosts() {
      const lanes = new Map(alive().map(({ lane, host }) => [lane, host]));
      const open = [...lanes].filter(([lane]) => slots(lane) > 0);
      return open.sort(([a], [b]) => slots(b) - slots(a)).map(([, host]) => host);
    },
    mayHold: (job, since) =>
      alive().some(({ at, running }) => at <= since || running.some((claim) => claim.job === job)),
    outages: () => alive().flatMap(({ outages = [] }) => outages),
  };
}

/**
 * Waits for a kind of worker that can reach `models`. An assessment that is resumed keeps its `lane` if it can, since
 * on any other its trials would not count and would be paid for again.
 */
export async function chooseHost(
  workers: WorkerPool,
  models: string[],
  signal: AbortSignal,
  lane?: string,
): Promise<Host> {
  for (const start = Date.now(); ; await sleep(POLL_MS, undefined, { signal })) {
    const hosts = workers.hosts();
    const same = hosts.find((host) => laneOf(host) === lane);
    if (same) return same;
    if (lane && Date.now() - start < LANE_WAIT_MS) continue;
    // A worker that lacks a provider says which key is missing, when it is given a trial.
    const host = hosts.find(({ providers }) => models.every((model) => providerOf(model) in providers)) ?? hosts[0];
    if (host) return host;
  }
}
