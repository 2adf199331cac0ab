/**
 * Sends recorded jobs out and hears back from workers.
 *
 * A job that is waited for is put in the queue again and again until a worker claims it, so an emptied queue only
 * delays it. A claim lasts while its worker's heartbeats name it. A result is in the store before it is acknowledged.
 */
import type { JobDesk, JobResult } from "../domain/desk.ts";
import type { Log } from "../domain/log.ts";
import { messageOf } from "../domain/problem.ts";
import type { Queue } from "../services/queue/queue.ts";
import { claimJob, dropJobs, finishJob, isOpen, readJob, renewJob } from "../services/store/jobs.ts";
import type { Store } from "../services/store/store.ts";
import { createFleet, type Fleet } from "./fleet.ts";

const TICK_MS = 2000;
const LEASE_MS = 20_000;

export interface Sending {
  job: string;
  lane: string;
  attempt: number;
  /** True for a job that a worker took before this process started. */
  claimed?: boolean;
}

export interface Dispatcher {
  desk: JobDesk;
  fleet: Fleet;
  /** The result of a recorded job, or nothing if it was lost or dropped. An abort ends the wait, not the job. */
  deliver(sending: Sending, signal: AbortSignal): Promise<JobResult | undefined>;
  /** How many jobs are queued and how many running. */
  load(): { queued: number; running: number };
  close(): void;
}

interface Waiter extends Sending {
  /** Ticks since its worker last named it. Counting ticks, not time, keeps a stalled server from blaming workers. */
  silence: number;
  settle(result: JobResult | undefined): void;
}

export function createDispatcher(store: Store, queue: Queue, log: Log, leaseMs: number = LEASE_MS): Dispatcher {
  const { db } = store;
  const fleet = createFleet();
  const waiters = new Map<string, Waiter>();

  function send({ job, lane, attempt }: Sending): void {
    queue
      .add(lane, job, attempt)
      .catch((error) => log.warn({ job, error: messageOf(error) }, "could not queue a job yet"));
  }

  function heardOf(job: string): void {
    const waiter = waiters.get(job);
    if (waiter) Object.assign(waiter, { claimed: true, silence: 0 });
  }

  /** A job can be shared, so the assessment that recorded it may drop it while another waits for it. */
  async function tend(waiter: Waiter): Promise<void> {
    if (waiter.claimed && ++waiter.silence * TICK_MS > leaseMs) {
      await dropJobs(db, { id: waiter.job });
      log.warn({ job: waiter.job }, "a job's worker went silent");
    }
    const job = await readJob(db, waiter.job);
    const result = job?.result;
    if (!isOpen(job)) waiter.settle(result);
    else if (!waiter.claimed) send(waiter);
  }

  const timer = setInterval(() => {
    for (const waiter of waiters.values())
      tend(waiter).catch((error) => log.error({ job: waiter.job, error: messageOf(error) }, "could not follow a job"));
  }, TICK_MS);

  const desk: JobDesk = {
    blobs: store.blobs,
    async heartbeat(beat) {
      const backoff = fleet.hear(beat);
      const stop: string[] = [];
      for (const claim of beat.running) {
        // A full disk must not make a live worker look dead.
        if (await renewJob(db, claim, claim.spent).catch(() => true)) heardOf(claim.job);
        else stop.push(claim.token);
      }
      return { stop, backoff };
    },
    async claim(claim) {
      const spec = await claimJob(db, claim);
      if (spec) heardOf(claim.job);
      return spec;
    },
    async finish(claim, result) {
      if (await finishJob(db, claim, result)) waiters.get(claim.job)?.settle(result);
    },
  };

  function deliver(sending: Sending, signal: AbortSignal): Promise<JobResult | undefined> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = (): void => {
        if (waiters.get(sending.job) === waiter) waiters.delete(sending.job);
        signal.removeEventListener("abort", abort);
      };
      const abort = (): void => {
        leave();
        reject(signal.reason);
      };
      const waiter: Waiter = {
        ...sending,
        silence: 0,
        settle(result) {
          leave();
          resolve(result);
        },
      };
      waiters.set(sending.job, waiter);
      signal.addEventListener("abort", abort);
      if (!sending.claimed) send(sending);
    });
  }

  return {
    desk,
    fleet,
    deliver,
    load() {
      const running = [...waiters.values()].filter(({ claimed }) => claimed).length;
      return { queued: waiters.size - running, running };
    },
    close: () => clearInterval(timer),
  };
}
