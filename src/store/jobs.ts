/** A job is queued, then running under one claim, then done. Only `done` is final: a dropped job can be sent again. */
import { type Selectable, sql } from "kysely";
import type { Funding, JobSpec } from "../domain/job.ts";
import { type Claim, type JobResult, spendIn } from "../domain/job-protocol.ts";
import type { Spend } from "../domain/trial.ts";
import { chargeClaim, countDelivery, recordClaim } from "./claims.ts";
import type { Account, Db, Tables } from "./schema.ts";
import { wasCutShort } from "./trials.ts";

type JobRow = Selectable<Tables["jobs"]>;

type JobFilter = { id: string } | { assessment: string } | { repository: string };
const OPEN: JobRow["state"][] = ["queued", "running"];

export interface JobStatus {
  state: JobRow["state"];
  attempts: number;
  result?: JobResult;
}

export async function readJob(db: Db, id: string): Promise<JobStatus | undefined> {
  const job = db.selectFrom("jobs").where("id", "=", id);
  const row = await job.select(["state", "attempts", "result"]).executeTakeFirst();
  return row && { ...row, result: row.result ? JSON.parse(row.result) : undefined };
}

export function isOpen(job: JobStatus | undefined): job is JobStatus {
  return job !== undefined && OPEN.includes(job.state);
}

/** What an unfinished job was asked to do. */
export async function specOf(db: Db, id: string): Promise<JobSpec | undefined> {
  const row = await db.selectFrom("jobs").select("spec").where("id", "=", id).executeTakeFirst();
  return (row && JSON.parse(row.spec)) ?? undefined;
}

/**
 * Records a job as queued, in place of whatever had its id, and returns which attempt this is. A trial's result is
 * kept, since a late one can arrive while its job waits to be sent again.
 */
export async function recordJob(db: Db, id: string, account: Account, spec: JobSpec): Promise<number> {
  const known = await readJob(db, id);
  if (known?.result?.kind === "trial" && !wasCutShort(known.result)) return known.attempts;
  const fresh = {
    ...account,
    state: "queued" as const,
    spec: JSON.stringify(spec),
    reserved_usd: spec.kind === "trial" ? spec.allowanceUsd : 0,
    token: null,
    charged_usd: 0,
    charged_tokens: 0,
    result: null,
    finished_at: null,
  };
  const { attempts } = await db
    .insertInto("jobs")
    .values({ id, attempts: 1, ...fresh })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ ...fresh, attempts: sql`attempts + 1` }))
    .returning("attempts")
    .executeTakeFirstOrThrow();
  return attempts;
}

export async function claimJob(db: Db, { job, token }: Claim): Promise<JobSpec | undefined> {
  const row = await db
    .updateTable("jobs")
    .set({ state: "running", token })
    .where("id", "=", job)
    .where((row) => row.or([row("state", "=", "queued"), row.and({ state: "running", token })]))
    .returning(["spec", "reserved_usd"])
    .executeTakeFirst();
  if (!row) return undefined;
  await recordClaim(db, { job, token });
  const spec: JobSpec = JSON.parse(row.spec);
  // A job can lose its reservation while it is queued.
  return spec.kind === "trial" ? { ...spec, allowanceUsd: row.reserved_usd } : spec;
}

/** Charges what a claim has spent so far, even if it was given up on. Returns whether its result is still wanted. */
export async function renewJob(db: Db, { job, token }: Claim, spent?: Spend): Promise<boolean> {
  if (spent) await db.transaction().execute((tx) => chargeClaim(tx, { job, token }, spent));
  const row = await db.selectFrom("jobs").select(["state", "token"]).where("id", "=", job).executeTakeFirst();
  return row?.state === "running" && row.token === token;
}

/**
 * Every claim's result is charged. The first to arrive becomes the job's, even from a claim that was given up on,
 * since it has been paid for. Returns whether this was it.
 */
export function finishJob(db: Db, claim: Claim, result: JobResult): Promise<boolean> {
  return db.transaction().execute(async (tx) => {
    if (!(await receive(tx, claim, result))) return false;
    const { numUpdatedRows } = await tx
      .updateTable("jobs")
      .set({ state: "done", result: JSON.stringify(result), spec: "null", finished_at: Date.now() })
      .where("id", "=", claim.job)
      .where("state", "!=", "done")
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0;
  });
}

/** Charges a result that is not to be kept, and drops the job if this claim still had it. Returns whether it did. */
export function discardResult(db: Db, claim: Claim, result: JobResult): Promise<boolean> {
  return db.transaction().execute(async (tx) => {
    await receive(tx, claim, result);
    const { numUpdatedRows } = await tx
      .updateTable("jobs")
      .set({ state: "dropped" })
      .where((row) => row.and({ id: claim.job, token: claim.token, state: "running" }))
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0;
  });
}

/** Charges a result, and returns whether it is new. One that arrives again must not finish a later run of its job. */
async function receive(tx: Db, claim: Claim, result: JobResult): Promise<boolean> {
  await chargeClaim(tx, claim, spendIn(result));
  return !(await countDelivery(tx, claim)).isRepeat;
}

/** Gives up on unfinished jobs, which frees what they had reserved. */
export async function dropJobs(db: Db, which: JobFilter): Promise<void> {
  await db
    .updateTable("jobs")
    .set({ state: "dropped" })
    .where("state", "in", OPEN)
    .where((row) => row.and(which))
    .execute();
}

export interface FundedJob {
  job: string;
  account: Account;
  /** Absent while it is queued. */
  token?: string;
  reservedUsd: number;
  spentUsd: number;
  /** Absent for a job that an earlier version recorded. */
  funding?: Funding;
}

/** The unfinished jobs that hold money or may ask for it, the oldest first. */
export async function fundedJobs(db: Db): Promise<FundedJob[]> {
  const rows = await db
    .selectFrom("jobs")
    .select(["id", "assessment", "repository", "pull", "token", "reserved_usd", "charged_usd"])
    .select(sql<string | null>`json_extract(spec, '$.funding')`.as("funding"))
    .where("state", "in", OPEN)
    .orderBy(sql`rowid`)
    .execute();
  return rows
    .filter((row) => row.funding || row.reserved_usd > 0)
    .map(({ id, assessment, repository, pull, token, reserved_usd, charged_usd, funding }) => ({
      job: id,
      account: { assessment, repository, pull },
      token: token ?? undefined,
      reservedUsd: reserved_usd,
      spentUsd: charged_usd,
      funding: funding ? JSON.parse(funding) : undefined,
    }));
}

/** `usd` includes what the job's claim has spent. Given a token, it changes nothing unless that claim has the job. */
export async function setReservation(
  db: Db,
  { job, token }: Partial<Claim> & { job: string },
  usd: number,
): Promise<void> {
  const row = db.updateTable("jobs").set({ reserved_usd: usd }).where("id", "=", job).where("reserved_usd", "!=", usd);
  await (token === undefined ? row : row.where("token", "=", token)).execute();
}

/** What the assessment's latest `count` trials cost. An error says little about that, so errors are left out. */
export async function latestTrialCosts(db: Db, assessment: string, count: number): Promise<number[]> {
  const rows = await db
    .selectFrom("jobs")
    .select("charged_usd")
    .where((row) => row.and({ state: "done", assessment }))
    .where(sql`json_extract(result, '$.result.outcome')`, "!=", "error")
    .orderBy(sql`rowid`, "desc")
    .limit(count)
    .execute();
  return rows.map((row) => row.charged_usd);
}

export async function countFinishedTrials(db: Db, assessment: string): Promise<number> {
  const { count } = await db
    .selectFrom("jobs")
    .select(db.fn.countAll<number>().as("count"))
    .where((row) => row.and({ state: "done", assessment }))
    .where("id", "like", "trial-%")
    .executeTakeFirstOrThrow();
  return count;
}
