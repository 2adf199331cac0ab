import { type SqlBool, sql } from "kysely";
import type { Ceilings } from "../domain/job.ts";
import type { Spend } from "../domain/trial.ts";
import type { Account, Db } from "./schema.ts";

export type Ceiling = keyof Ceilings;

export interface Room {
  ceiling: Ceiling;
  /** Dollars not yet spent. */
  unspent: number;
  /** Dollars neither spent nor reserved. */
  free: number;
}

/** Sums of dollars are not exact. */
export const ROUNDING_USD = 1e-9;

const today = (): string => new Date().toISOString().slice(0, 10);

export async function charge(db: Db, { assessment, repository, pull }: Account, spend: Spend): Promise<void> {
  if (spend.usd <= 0 && spend.tokens <= 0) return;
  await db
    .insertInto("ledger")
    .values({ assessment, repository, pull, day: today(), ...spend })
    .onConflict((conflict) =>
      conflict
        .columns(["assessment", "day"])
        .doUpdateSet({ usd: sql`usd + excluded.usd`, tokens: sql`tokens + excluded.tokens` }),
    )
    .execute();
}

export function spendOf(db: Db, assessment: string): Promise<Spend> {
  return db
    .selectFrom("ledger")
    .select([sql<number>`total(usd)`.as("usd"), sql<number>`total(tokens)`.as("tokens")])
    .where("assessment", "=", assessment)
    .executeTakeFirstOrThrow();
}

/** Whether what `other` spends counts against this ceiling of `account`'s, as it does in `roomUnder`. */
export function isUnder(ceiling: Ceiling, account: Account, other: Account): boolean {
  if (ceiling === "assessment") return other.assessment === account.assessment;
  if (ceiling === "day") return true;
  return other.repository === account.repository && (ceiling === "repository" || other.pull === account.pull);
}

/** The room under each ceiling that applies to `account`. */
export async function roomUnder(db: Db, account: Account, ceilings: Ceilings): Promise<Room[]> {
  const scopes = {
    assessment: { who: sql<SqlBool>`assessment = ${account.assessment}`, daily: false },
    pull: { who: sql<SqlBool>`repository = ${account.repository} and pull = ${account.pull}`, daily: false },
    repository: { who: sql<SqlBool>`repository = ${account.repository}`, daily: true },
    day: { who: sql<SqlBool>`true`, daily: true },
  };
  const rooms: Room[] = [];
  for (const ceiling of Object.keys(scopes) as Ceiling[]) {
    const most = ceilings[ceiling];
    if (most === undefined || (ceiling === "pull" && account.pull === null)) continue;
    const { who, daily } = scopes[ceiling];
    const { rows } = await sql<{ spent: number; reserved: number }>`select
      (select total(usd) from ledger where ${who} ${daily ? sql`and day = ${today()}` : sql``}) as spent,
      (select total(max(reserved_usd - charged_usd, 0)) from jobs where state in ('queued', 'running') and ${who}) as reserved
    `.execute(db);
    for (const { spent, reserved } of rows)
      rooms.push({ ceiling, unspent: most - spent, free: most - spent - reserved });
  }
  return rooms;
}
