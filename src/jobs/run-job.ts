import type { JobSpec } from "../domain/job.ts";
import { blobsOf, faultOf, type JobResult, laneOf } from "../domain/job-protocol.ts";
import { finishJob, isOpen, readJob } from "../store/jobs.ts";
import type { Run } from "../trials/context.ts";

const MAX_LOSSES = 4;

export interface JobOrder {
  id: string;
  kind: JobSpec["kind"];
  /** Whether a result that is already in the store will do. */
  reuses(result: JobResult): boolean;
  /** Records the job and returns its attempt, or nothing if it may not be sent. */
  record(): Promise<number | undefined>;
}

/**
 * Sees a job through: takes its stored result, waits on if it is already out, and sends it again if it gets lost.
 * Rejects with a MissingBlobError if a trial's build or task is gone, which only the caller can make again.
 */
export async function seeThrough(run: Run, order: JobOrder): Promise<JobResult | undefined> {
  const { store, dispatcher } = run.bench;
  for (let losses = 0; losses < MAX_LOSSES; losses++) {
    run.signal.throwIfAborted();
    const known = await readJob(store.db, order.id);
    // `reuses` asks whether the build is still kept. Hashing it here first keeps that from blocking the process.
    if (known?.result?.kind === "build") await store.blobs.missing(blobsOf(known.result));
    if (known?.result && order.reuses(known.result)) return known.result;
    const attempt = isOpen(known) ? known.attempts : await order.record();
    if (attempt === undefined) return undefined;
    const sending = { job: order.id, lane: laneOf(run.host), attempt, claimed: known?.state === "running" };
    const result = await dispatcher.deliver(sending, run.signal);
    if (result) return result;
  }
  const fault = faultOf(order.kind, `Workers went silent ${MAX_LOSSES} times while running this ${order.kind}.`);
  await finishJob(store.db, { job: order.id, token: "" }, fault);
  // A late result may have arrived first.
  return (await readJob(store.db, order.id))?.result ?? fault;
}
