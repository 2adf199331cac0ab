/** A relay is one request to a team's own workflow. It takes one result, and only until it expires. */
import type { Migration, Selectable } from "kysely";
import type { RecordedTrial, Side } from "../domain/trial.ts";
import { runStatements } from "./schema.ts";
import type { Db } from "./store.ts";

export interface RelayTables {
  relays: {
    ticket: string;
    assessment: string;
    /** The digest of the two subjects, the workflow and the reading. */
    key: string;
    repository: string;
    /** The file's name in `.github/workflows`. */
    workflow: string;
    /** How to read its results: a Reading as JSON. */
    reading: string;
    expires_at: number;
    /** How often a dispatch was begun. Past 0, GitHub may have taken one whose answer was lost. */
    tries: number;
    /** A RelayResult as JSON. */
    result: string | null;
  };
}

export type Relay = Selectable<RelayTables["relays"]>;

export type RelayResult = { trials: Record<Side, RecordedTrial[]> } | { problem: string };

export const relayTables: Migration = {
  up: (db) =>
    runStatements(db, [
      `create table relays (ticket text primary key, assessment text not null, key text not null, repository text not null,
        workflow text not null, expires_at integer not null, tries integer not null, result text) strict`,
      "create index relays_by_key on relays (key)",
    ]),
};

export const relayReadings: Migration = {
  up: (db) => runStatements(db, ["alter table relays add column reading text not null default '{}'"]),
};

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
