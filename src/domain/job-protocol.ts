/** What passes between the server and its workers. The queue carries only job ids; all else goes to the job server. */
import type { Digest } from "../util/digest.ts";
import { digestOfValue } from "../util/digest.ts";
import type { Backoff } from "./backoff.ts";
import type { Blobs, BuildResult, Host, JobSpec, PreflightResult } from "./job.ts";
import { addSpend, NO_SPEND, type Outage, type Spend, type TrialResult } from "./trial.ts";

/** One run of a job. `token` tells it from an earlier run whose worker went silent. */
export interface Claim {
  job: string;
  token: string;
}

/** A claim whose job is running, with what the job has spent so far. */
export type RunningClaim = Claim & { spent?: Spend };

export interface FinishedTrial {
  result: TrialResult;
  /** The blob that holds the TrialDetail as JSON. */
  detail?: Digest;
  recording?: Digest;
}

export type JobResult =
  ({ kind: "build" } & BuildResult) | ({ kind: "preflight" } & PreflightResult) | ({ kind: "trial" } & FinishedTrial);

export interface Heartbeat {
  worker: string;
  host: Host;
  slots: number;
  running: RunningClaim[];
  backoff: Backoff;
  outages?: Outage[];
}

export interface HeartbeatReply {
  /** The tokens of the claims whose results nobody wants any more. */
  stop: string[];
  backoff: Backoff;
}

/** Every call may be repeated safely. */
export interface JobServer {
  blobs: Blobs;
  heartbeat(beat: Heartbeat): Promise<HeartbeatReply>;
  /** Nothing when the job is finished, unwanted or another worker's. */
  claim(claim: Claim): Promise<JobSpec | undefined>;
  finish(claim: Claim, result: JobResult): Promise<void>;
}

/** Workers with equal hosts take their jobs from the same part of the queue, which is called their lane. */
export function laneOf(host: Host): string {
  return digestOfValue(host).slice(0, 16);
}

/** The result of a job that Benchgate itself failed to run. */
export function faultResult(kind: JobSpec["kind"], message: string, paid: Spend = NO_SPEND): JobResult {
  if (kind === "preflight") return { kind, unmet: [message], versions: [], paid };
  return kind === "build"
    ? { kind, outcome: "error", message, log: "", deniedHosts: [] }
    : { kind: "trial", result: { outcome: "error", fault: { kind: "worker", message }, measures: {}, paid } };
}

/** Where the job server listens. The version changes with any change to what a worker and the server exchange. */
export const WORKER_API_PATH = "/api/worker/v2";

export function spendIn(result: JobResult): Spend {
  if (result.kind === "trial") return addSpend(result.result.paid, result.result.judgePaid);
  return result.kind === "preflight" ? result.paid : NO_SPEND;
}

/** The blobs that a result names, which the server must have before it takes the result. */
export function blobsOf(result: JobResult): Digest[] {
  if (result.kind === "preflight") return [];
  if (result.kind === "build") return result.outcome === "built" ? [result.build.digest] : [];
  return [result.detail, result.recording].filter((digest) => digest !== undefined);
}
