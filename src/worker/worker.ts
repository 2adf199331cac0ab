/** Takes jobs from a desk, keeps their claims alive, and hands their results back. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Backoff } from "../domain/backoff.ts";
import type {
  BuildResult,
  BuildSpec,
  Host,
  JobContext,
  JobSpec,
  Probed,
  ProbeSpec,
  TrialReport,
  TrialSpec,
} from "../domain/job.ts";
import { type Claim, faultOf, type JobResult, type JobServer } from "../domain/job-protocol.ts";
import type { Task, TaskSpec } from "../domain/task.ts";
import type { Outage, Spend } from "../domain/trial.ts";
import { messageOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";

const HEARTBEAT_MS = 1000;

/** What a machine can do. */
export interface Executor {
  host: Host;
  runBuild(spec: BuildSpec, context: JobContext): Promise<BuildResult>;
  runTrial(spec: TrialSpec, context: JobContext): Promise<TrialReport>;
  unmetNeeds(tasks: Task[]): Promise<string[]>;
  mostUsdToGrade(judge: string, task: TaskSpec): Promise<number>;
  probe(spec: ProbeSpec, context: JobContext): Promise<Probed>;
  outages(): Outage[];
  /** The pauses that providers have asked of this machine. */
  backoff(): Backoff;
  hold(backoff: Backoff): void;
  close(): Promise<void>;
}

export interface Worker {
  /** Runs the job if the desk still wants it run. */
  handle(job: string): Promise<void>;
  /** Takes no more jobs, gives those in hand `graceMs` to finish, and then ends them. */
  drain(graceMs: number): Promise<void>;
}

interface Running extends Claim {
  stop: AbortController;
  spent?: Spend;
}

/** While `fullDisk` names a folder the worker takes no jobs, since it would fail them faster than others run them. */
export async function startWorker(
  desk: JobServer,
  workshop: Executor,
  slots: number,
  log: Log,
  fullDisk?: () => string | undefined,
): Promise<Worker> {
  const worker = randomUUID();
  const running = new Map<string, Running>();
  const handling = new Set<Promise<void>>();
  let draining = false;
  let unheard = false;
  let full: string | undefined;

  function isTakingJobs(): boolean {
    const folder = fullDisk?.();
    if (folder && !full) log.error({ folder }, "the disk is full; taking no jobs until there is room");
    full = folder;
    return !draining && !full;
  }

  async function beat(): Promise<void> {
    const claims = [...running.values()].map(({ job, token, spent }) => ({ job, token, spent }));
    const state = {
      worker,
      host: workshop.host,
      slots: isTakingJobs() ? slots : 0,
      running: claims,
      backoff: workshop.backoff(),
      outages: workshop.outages(),
    };
    try {
      const orders = await desk.heartbeat(state);
      for (const token of orders.stop) running.get(token)?.stop.abort();
      workshop.hold(orders.backoff);
      unheard = false;
    } catch (error) {
      if (!unheard) log.warn({ error: messageOf(error) }, "the server does not answer; jobs in hand go on");
      unheard = true;
    }
  }

  async function perform(spec: JobSpec, context: JobContext): Promise<JobResult> {
    if (spec.kind === "build") return { kind: "build", ...(await workshop.runBuild(spec, context)) };
    if (spec.kind === "probe") return { kind: "probe", ...(await workshop.probe(spec, context)) };
    if (spec.kind === "survey") {
      const judgeUsd = spec.grading && (await workshop.mostUsdToGrade(spec.grading.judge, spec.grading.task));
      return { kind: "survey", unmet: await workshop.unmetNeeds(spec.tasks), judgeUsd };
    }
    const { result, detail, recording } = await workshop.runTrial(spec, context);
    // A result is worth more than its transcript, so it survives a failure to keep that.
    const kept = await context.blobs.put(Buffer.from(JSON.stringify(detail))).catch((error) => {
      log.warn({ error: messageOf(error) }, "could not keep a trial's detail");
      return undefined;
    });
    return { kind: "trial", result, recording, detail: kept };
  }

  async function work(claim: Claim): Promise<void> {
    const spec = await desk.claim(claim);
    if (!spec) return;
    const mine: Running = { ...claim, stop: new AbortController() };
    running.set(claim.token, mine);
    const { signal } = mine.stop;
    try {
      const context: JobContext = { blobs: desk.blobs, signal, spent: (spent) => Object.assign(mine, { spent }) };
      const result = await perform(spec, context).catch((error) => {
        if (signal.aborted) return undefined;
        log.error({ job: claim.job, error: messageOf(error) }, "a job could not be run");
        return faultOf(spec.kind, messageOf(error), mine.spent);
      });
      const isTaken = result !== undefined && (await handIn(claim, result, signal));
      // A job that was stopped has still been paid for.
      if (!isTaken && mine.spent) await beat();
    } finally {
      running.delete(claim.token);
    }
  }

  /** A result that has been paid for is offered until it is taken, or no longer wanted. Returns whether it was taken. */
  async function handIn(claim: Claim, result: JobResult, signal: AbortSignal): Promise<boolean> {
    for (let tries = 0; ; tries++) {
      try {
        await desk.finish(claim, result);
        return true;
      } catch (error) {
        if (tries === 0) log.warn({ job: claim.job, error: messageOf(error) }, "a result was not taken; trying on");
        if (!(await sleep(HEARTBEAT_MS, true, { signal }).catch(() => false))) return false;
      }
    }
  }

  await beat();
  const timer = setInterval(beat, HEARTBEAT_MS);
  return {
    async handle(job) {
      if (!isTakingJobs()) return;
      const handled = work({ job, token: randomUUID() }).catch((error) =>
        log.warn({ job, error: messageOf(error) }, "a job was left"),
      );
      handling.add(handled);
      await handled;
      handling.delete(handled);
    },
    async drain(graceMs) {
      draining = true;
      const stopAll = (): void => {
        for (const { stop } of running.values()) stop.abort();
      };
      if (graceMs === 0) stopAll();
      // Repeated, for a job whose claim was still on its way.
      const cutoff = setInterval(stopAll, Math.max(graceMs, 100));
      await Promise.all(handling);
      clearInterval(cutoff);
      clearInterval(timer);
    },
  };
}
