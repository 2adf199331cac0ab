import { sql } from "kysely";
import { expect, test } from "vitest";
import { openStore } from "../../src/store/store.ts";
import { scratch } from "../support/scratch.ts";

const [NORMAL, FULL] = [1, 2];

const levelOf = async (db) => (await sql`select * from pragma_synchronous`.execute(db)).rows[0].synchronous;

test.each([
  [undefined, FULL],
  ["transactions", NORMAL],
])("every transaction waits for the disk, with %s synced", async (synced, between) => {
  const { db, close } = await openStore(scratch({}), synced);
  for (let round = 0; round < 2; round++) {
    expect(await levelOf(db)).toBe(between);
    expect(await db.transaction().execute(levelOf)).toBe(FULL);
  }
  await close();
});
