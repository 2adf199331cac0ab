/**
 * Sends trials out within a budget.
 *
 * A trial is sent only once the most that it may cost is reserved under every ceiling, so no ceiling is passed however
 * many run at once. A launcher has no more trials out than the workers have slots, so one that starts later finds a
 * short queue and is not starved.
 */
import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import type { Evidence } from "../domain/evidence.ts";
import { mostUsdOf, type TrialSpec } from "../domain/job.ts";
import { type FinishedTrial, type JobResult, laneOf } from "../domain/job-protocol.ts";
import type { Budget } from "../domain/policy/gate-rules.ts";
import type { Reason } from "../domain/verdict.ts";
import { countFinishedTrials, dropJobs, recordJob } from "../store/jobs.ts";
import { type Ceiling, type Ceilings, type Room, roomUnder } from "../store/spend.ts";
import { wasCutShort } from "../store/trials.ts";
import type { Run } from "../trials/context.ts";
import { seeThrough } from "./run-job.ts";

const RECHECK_MS = 100;

/** Sums of dollars are not exact. */
const ROUNDING_USD = 1e-9;

export type TrialOrder = Omit<TrialSpec, "allowanceUsd" | "judgeUsd">;

export interface Launcher {
  assessment: string;
  /** Trials start in the order of these calls. Nothing comes back for one that the budget has no room for. */
  launch(job: string, order: TrialOrder, signal: AbortSignal): Promise<FinishedTrial | undefined>;
  /** What is left of the budget. Trials in flight have not been taken from it yet. */
  left(): Promise<NonNullable<Evidence["left"]>>;
  /** The operator's cap, if that is what ran out. */
  capReached(): Reason | undefined;
}

/** `judgeUsd` is reserved besides `limits.usd` for each trial that has a judge. */
export async function openLauncher(run: Run, budget: Budget, startedAt: number, judgeUsd?: number): Promise<Launcher> {
  const { store, dispatcher, caps } = run.bench;
  const ceilings: Ceilings = { ...caps, assessment: budget.usd };
  const lane = laneOf(run.host);
  const window = new PQueue({ concurrency: 1 });
  const admissions = new PQueue({ concurrency: 1 });
  const out = new Set<string>();
  let finished = await countFinishedTrials(store.db, run.account.assessment);
  let exhausted: Ceiling | undefined;

  const tightest = (rooms: Room[], by: "free" | "unspent"): Room =>
    rooms.reduce((least, room) => (room[by] < least[by] ? room : least));

  /** The attempt's number, or why there is none. */
  function reserve(job: string, order: TrialOrder): Promise<number | "wait" | "never"> {
    const spec = { ...order, judgeUsd: order.judge ? judgeUsd : undefined };
    const most = mostUsdOf(spec);
    const record = (db: typeof store.db, allowanceUsd: number): Promise<number> =>
      recordJob(db, job, run.account, { ...spec, allowanceUsd });
    if (most === 0) return record(store.db, 0);
    return store.db.transaction().execute(async (tx) => {
      const rooms = await roomUnder(tx, run.account, ceilings);
      const { free } = tightest(rooms, "free");
      if (free >= most) return record(tx, most);
      const { unspent, ceiling } = tightest(rooms, "unspent");
      if (unspent > ROUNDING_USD) return unspent - free > ROUNDING_USD ? "wait" : record(tx, unspent);
      exhausted = ceiling;
      return "never";
    });
  }

  async function admit(job: string, order: TrialOrder, signal: AbortSignal): Promise<number | undefined> {
    while (!exhausted && finished < budget.trials) {
      signal.throwIfAborted();
      const answer = finished + out.size < budget.trials ? await reserve(job, order) : "wait";
      if (answer === "never") break;
      if (answer !== "wait") {
        out.add(job);
        return answer;
      }
      await sleep(RECHECK_MS);
    }
    return undefined;
  }

  async function runTrial(job: string, order: TrialOrder, signal: AbortSignal): Promise<FinishedTrial | undefined> {
    const counts = (result: JobResult): boolean => result.kind === "trial" && !wasCutShort(result);
    const record = (): Promise<number | undefined> => {
      out.delete(job);
      return admissions.add(() => admit(job, order, signal));
    };
    try {
      const result = await seeThrough({ ...run, signal }, { id: job, kind: "trial", reuses: counts, record });
      if (result?.kind !== "trial") return undefined;
      if (counts(result)) {
        finished += 1;
        return result;
      }
      exhausted ??= tightest(await roomUnder(store.db, run.account, ceilings), "unspent").ceiling;
      return undefined;
    } catch (error) {
      // When the whole run ends, whoever ended it says whether its jobs go on.
      if (signal.aborted && !run.signal.aborted) await dropJobs(store.db, { id: job });
      throw error;
    } finally {
      out.delete(job);
    }
  }

  function resize(): void {
    window.concurrency = Math.max(1, dispatcher.fleet.slots(lane));
  }

  return {
    assessment: run.account.assessment,
    launch(job, order, signal) {
      resize();
      return window.add(() => runTrial(job, order, signal));
    },
    async left() {
      resize();
      const { unspent, ceiling } = tightest(await roomUnder(store.db, run.account, ceilings), "unspent");
      if (unspent <= ROUNDING_USD) exhausted ??= ceiling;
      return {
        usd: exhausted ? 0 : unspent,
        trials: Math.max(0, budget.trials - finished),
        minutes: Math.max(0, budget.minutes - (Date.now() - startedAt) / 60_000),
      };
    },
    capReached: () =>
      exhausted && exhausted !== "assessment"
        ? { kind: "operator-cap", cap: exhausted, usd: caps[exhausted] ?? 0 }
        : undefined,
  };
}
