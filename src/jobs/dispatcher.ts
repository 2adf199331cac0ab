/**
 * Sends recorded jobs out and hears back from workers.
 *
 * A job that is waited for is put in the queue again and again until a worker claims it, so an emptied queue only
 * delays it. A claim lasts while its worker's heartbeats name it. A result is in the store before it is acknowledged.
 */
import type { Claim, Heartbeat, JobResult, JobServer } from "../domain/job-protocol.ts";
import { MissingBlobError } from "../store/blobs.ts";
import { claimJob, discardResult, dropJobs, finishJob, isOpen, readJob, renewJob, specOf } from "../store/jobs.ts";
import type { Store } from "../store/store.ts";
import type { Digest } from "../util/digest.ts";
import { messageOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import type { Queue } from "./queue/queue.ts";
import { createFleet, type Fleet } from "./workers.ts";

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
  desk: JobServer;
  fleet: Fleet;
  /**
   * The result of a recorded job, or nothing if it was lost or dropped. An abort ends the wait, not the job. Rejects
   * with a MissingBlobError if a trial could not be run for want of its build or task.
   */
  deliver(sending: Sending, signal: AbortSignal): Promise<JobResult | undefined>;
  /** How many jobs are queued and how many running. */
  load(): { queued: number; running: number };
  close(): void;
}

interface Waiter extends Sending {
  /** Ticks since its worker last named it. Counting ticks, not time, keeps a stalled server from blaming workers. */
  silence: number;
  settle(result: JobResult | undefined): void;
  fail(error: unknown): void;
}

export function createDispatcher(store: Store, queue: Queue, log: Log, leaseMs: number = LEASE_MS): Dispatcher {
  const { db } = store;
  const fleet = createFleet();
  const waiters = new Map<string, Waiter>();
  /** Reports of spend that the store could not take, by token. A claim that has ended makes no further report. */
  const uncharged = new Map<string, Heartbeat["running"][number]>();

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

  /** Whether the claim's result is still wanted. A full disk must not make a live worker look dead. */
  function renew(claim: Heartbeat["running"][number]): Promise<boolean> {
    return renewJob(db, claim, claim.spent).catch(() => {
      if (claim.spent) uncharged.set(claim.token, claim);
      return true;
    });
  }

  /** The build or task that the store lacks, if a trial ended in a fault of its worker's. */
  async function missingInput({ job }: Claim, result: JobResult): Promise<Digest | undefined> {
    const spec = result.kind === "trial" && result.result.fault?.kind === "worker" && (await specOf(db, job));
    return spec && spec.kind === "trial" ? (await store.blobs.missing([spec.build, spec.task.digest]))[0] : undefined;
  }

  const timer = setInterval(() => {
    const owed = [...uncharged.values()];
    uncharged.clear();
    for (const claim of owed) void renew(claim);
    for (const waiter of waiters.values())
      tend(waiter).catch((error) => log.error({ job: waiter.job, error: messageOf(error) }, "could not follow a job"));
  }, TICK_MS);

  const desk: JobServer = {
    blobs: store.blobs,
    async heartbeat(beat) {
      const backoff = fleet.hear(beat);
      const stop: string[] = [];
      for (const claim of beat.running) {
        if (await renew(claim)) heardOf(claim.job);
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
      const missing = await missingInput(claim, result);
      if (!missing) {
        if (await finishJob(db, claim, result)) waiters.get(claim.job)?.settle(result);
        return;
      }
      // Trying the trial again cannot help, and a stored error would count against its comparison.
      if (await discardResult(db, claim, result)) waiters.get(claim.job)?.fail(new MissingBlobError(missing));
    },
  };

  function deliver(sending: Sending, signal: AbortSignal): Promise<JobResult | undefined> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = (): void => {
        if (waiters.get(sending.job) === waiter) waiters.delete(sending.job);
        signal.removeEventListener("abort", abort);
      };
      const abort = (): void => waiter.fail(signal.reason);
      const waiter: Waiter = {
        ...sending,
        silence: 0,
        settle(result) {
          leave();
          resolve(result);
        },
        fail(error) {
          leave();
          reject(error);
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
