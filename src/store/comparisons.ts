import { sql } from "kysely";
import type { BySide, Side } from "../domain/trial.ts";
import type { Digest } from "../util/digest.ts";
import type { Db } from "./schema.ts";

export interface ComparisonRecord {
  id: number;
  createdAt: number;
}

const COLUMNS = ["id", "created_at as createdAt"] as const;

/** The comparison with this key that a new assessment would continue, if one began after `since`. */
export function findComparison(db: Db, key: Digest, since: number): Promise<ComparisonRecord | undefined> {
  const open = db.selectFrom("comparisons").where("key", "=", key).where("assessment", "is not", null);
  return open.where("created_at", ">", since).select(COLUMNS).executeTakeFirst();
}

/** The comparison with this key that `assessment` was working on, or that began after `since`; failing that, a new one. */
export async function openComparison(
  db: Db,
  comparison: { key: Digest; assessment: string } & Partial<BySide<Digest>>,
  since: number,
): Promise<ComparisonRecord> {
  const { key, assessment } = comparison;
  const continued = await db
    .updateTable("comparisons")
    .set({ assessment })
    .where("key", "=", key)
    .where("assessment", "is not", null)
    .where((row) => row.or([row("assessment", "=", assessment), row("created_at", ">", since)]))
    .returning(COLUMNS)
    .executeTakeFirst();
  if (continued) return continued;
  await db.updateTable("comparisons").set({ assessment: null }).where("key", "=", key).execute();
  return db
    .insertInto("comparisons")
    .values({ base: "", head: "", ...comparison, created_at: Date.now() })
    .returning(COLUMNS)
    .executeTakeFirstOrThrow();
}

/** Ends a comparison for good. Its graded trials still count, as stored trials of the next. */
export async function closeComparison(db: Db, id: number): Promise<void> {
  await db.updateTable("comparisons").set({ assessment: null }).where("id", "=", id).execute();
}

/** The ids of the stored trials that a comparison has worked from, if it has begun. */
export async function storedIdsOf(db: Db, comparison: number): Promise<BySide<number[]> | undefined> {
  const targets = db.selectFrom("targets").select("stored").where("comparison", "=", comparison);
  const row = await targets.orderBy(sql`rowid`, "desc").limit(1).executeTakeFirst();
  return row && JSON.parse(row.stored);
}

export async function saveTarget(
  db: Db,
  target: { assessment: string; name: string; comparison: number; stored: Record<Side, number[]> },
): Promise<void> {
  const row = { ...target, stored: JSON.stringify(target.stored) };
  await db.replaceInto("targets").values(row).execute();
}
