/** The trials that hold money or may ask for it, as the store has them, each with what it is still likely to cost. */
import { type FundedJob, fundedJobs, latestTrialCosts } from "../store/jobs.ts";
import type { Db } from "../store/schema.ts";
import type { OpenTrial } from "./allocation.ts";
import { likelyRestUsd } from "./likely-cost.ts";

/** Enough to know the mean cost to about a tenth, and few enough to read for every grant. */
const RECENT_TRIALS = 100;

export function recentCosts(db: Db, assessment: string): Promise<number[]> {
  return latestTrialCosts(db, assessment, RECENT_TRIALS);
}

/** The oldest first. */
export async function openTrials(db: Db): Promise<(OpenTrial & FundedJob)[]> {
  const jobs = await fundedJobs(db);
  const costs = new Map<string, number[]>();
  for (const assessment of new Set(jobs.map(({ account }) => account.assessment)))
    costs.set(assessment, await recentCosts(db, assessment));
  return jobs.map((job) => {
    const { funding, account, spentUsd } = job;
    const heldUsd = Math.max(0, job.reservedUsd - spentUsd);
    const restUsd = funding ? likelyRestUsd(funding, spentUsd, costs.get(account.assessment) ?? []) : heldUsd;
    return {
      ...job,
      isRunning: job.token !== undefined,
      canAsk: funding !== undefined,
      heldUsd,
      likelyRestUsd: restUsd,
    };
  });
}
