/** A relay is one request to a team's own workflow. It takes one result, and only until it expires. */
import type { Selectable } from "kysely";
import type { RecordedTrial, Side } from "../domain/trial.ts";
import type { Db, Tables } from "./store.ts";

export type Relay = Selectable<Tables["relays"]>;

export type RelayResult = { trials: Record<Side, RecordedTrial[]> } | { problem: string };

export async function addRelay(db: Db, relay: Relay): Promise<Relay> {
  await db.insertInto("relays").values(relay).execute();
  return relay;
}

export function readRelay(db: Db, ticket: string): Promise<Relay | undefined> {
  return db.selectFrom("relays").selectAll().where("ticket", "=", ticket).executeTakeFirst();
}

/** Oldest first. */
export function relaysOf(db: Db, key: string): Promise<Relay[]> {
  return db.selectFrom("relays").selectAll().where("key", "=", key).orderBy("expires_at").execute();
}

export async function countTry(db: Db, { ticket, tries }: Relay): Promise<void> {
  await db
    .updateTable("relays")
    .set({ tries: tries + 1 })
    .where("ticket", "=", ticket)
    .execute();
}

export function isAwaited({ result, expires_at }: Relay): boolean {
  return result === null && expires_at > Date.now();
}

/** False if the relay already has a result. */
export async function answerRelay(db: Db, ticket: string, result: RelayResult): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable("relays")
    .set({ result: JSON.stringify(result) })
    .where("ticket", "=", ticket)
    .where("result", "is", null)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}
