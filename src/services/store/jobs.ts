/** A job is queued, then running under one claim, then done. Only `done` is final: a dropped job can be sent again. */
import { type Selectable, sql } from "kysely";
import type { Claim, JobResult } from "../../domain/desk.ts";
import type { JobSpec } from "../../domain/job.ts";
import type { Spend } from "../../domain/trial.ts";
import { charge } from "./ledger.ts";
import type { Account } from "./schema.ts";
import type { Db, Tables } from "./store.ts";

type JobRow = Selectable<Tables["jobs"]>;

const OPEN: JobRow["state"][] = ["queued", "running"];

export interface JobStatus {
  state: JobRow["state"];
  attempts: number;
  result?: JobResult;
}

export async function readJob(db: Db, id: string): Promise<JobStatus | undefined> {
  const row = await db
    .selectFrom("jobs")
    .select(["state", "attempts", "result"])
    .where("id", "=", id)
    .executeTakeFirst();
  return row && { ...row, result: row.result ? JSON.parse(row.result) : undefined };
}

export function isOpen(job: JobStatus | undefined): job is JobStatus {
  return job !== undefined && OPEN.includes(job.state);
}

/** Records a job as queued, in place of whatever had its id, and returns which attempt this is. */
export async function recordJob(db: Db, id: string, account: Account, spec: JobSpec): Promise<number> {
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
    .returning("spec")
    .executeTakeFirst();
  return row && JSON.parse(row.spec);
}

/** Charges what a running job has spent so far. Returns whether its result is still wanted. */
export function renewJob(db: Db, claim: Claim, spent?: Spend): Promise<boolean> {
  return db.transaction().execute(async (tx) => {
    const row = await rowOf(tx, claim.job);
    if (!row || row.token !== claim.token || row.state === "done") return false;
    if (spent && spent.tokens > row.charged_tokens) {
      await charge(tx, row, uncharged(row, claim, spent));
      await tx
        .updateTable("jobs")
        .set({ charged_usd: spent.usd, charged_tokens: spent.tokens })
        .where("id", "=", claim.job)
        .execute();
    }
    return row.state === "running";
  });
}

/** The first result wins, even from a claim that was given up on: it has been paid for. Returns whether this was it. */
export function finishJob(db: Db, claim: Claim, result: JobResult): Promise<boolean> {
  return db.transaction().execute(async (tx) => {
    const row = await rowOf(tx, claim.job);
    if (!row || row.state === "done") return false;
    if (result.kind === "trial") {
      const { paid, judgePaid } = result.result;
      const total = { usd: paid.usd + (judgePaid?.usd ?? 0), tokens: paid.tokens + (judgePaid?.tokens ?? 0) };
      await charge(tx, row, uncharged(row, claim, total));
    }
    await tx
      .updateTable("jobs")
      .set({ state: "done", result: JSON.stringify(result), spec: "null", finished_at: Date.now() })
      .where("id", "=", claim.job)
      .execute();
    return true;
  });
}

/** Gives up on unfinished jobs, which frees what they had reserved. */
export async function dropJobs(
  db: Db,
  which: { id: string } | { assessment: string } | { repository: string },
): Promise<void> {
  await db
    .updateTable("jobs")
    .set({ state: "dropped" })
    .where("state", "in", OPEN)
    .where((row) => row.and(which))
    .execute();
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

type Charged = Account & Pick<JobRow, "state" | "token" | "charged_usd" | "charged_tokens">;

function rowOf(db: Db, id: string): Promise<Charged | undefined> {
  return db
    .selectFrom("jobs")
    .select(["assessment", "repository", "pull", "state", "token", "charged_usd", "charged_tokens"])
    .where("id", "=", id)
    .executeTakeFirst();
}

function uncharged(row: Charged, { token }: Claim, total: Spend): Spend {
  return row.token === token ? { usd: total.usd - row.charged_usd, tokens: total.tokens - row.charged_tokens } : total;
}
