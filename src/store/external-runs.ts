/** An external run is one request to a team's own workflow. It takes one result, and only until it expires. */
import type { Selectable } from "kysely";
import type { RecordedTrial, Side } from "../domain/trial.ts";
import type { Db, Tables } from "./schema.ts";

export type ExternalRun = Selectable<Tables["relays"]>;

export type ExternalResult = { trials: Record<Side, RecordedTrial[]> } | { problem: string };

export async function addExternalRun(db: Db, run: ExternalRun): Promise<ExternalRun> {
  await db.insertInto("relays").values(run).execute();
  return run;
}

export function readExternalRun(db: Db, ticket: string): Promise<ExternalRun | undefined> {
  return db.selectFrom("relays").selectAll().where("ticket", "=", ticket).executeTakeFirst();
}

/** Oldest first. */
export function externalRunsOf(db: Db, key: string): Promise<ExternalRun[]> {
  return db.selectFrom("relays").selectAll().where("key", "=", key).orderBy("expires_at").execute();
}

export async function countTry(db: Db, { ticket, tries }: ExternalRun): Promise<void> {
  await db
    .updateTable("relays")
    .set({ tries: tries + 1 })
    .where("ticket", "=", ticket)
    .execute();
}

export function isAwaited({ result, expires_at }: ExternalRun): boolean {
  return result === null && expires_at > Date.now();
}

/** False if the run already has a result. */
export async function saveExternalResult(db: Db, ticket: string, result: ExternalResult): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable("relays")
    .set({ result: JSON.stringify(result) })
    .where("ticket", "=", ticket)
    .where("result", "is", null)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}
