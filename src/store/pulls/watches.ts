import type { Db } from "../schema.ts";

/** One assessment of the default branch's commit `head` against its anchor, `base`. */
export interface WatchRecord {
  repository: string;
  head: string;
  base: string;
  /** The policy's name for the anchor, if it has one. */
  anchor?: string;
  at: number;
  /** Absent until it has been started. */
  assessment?: string;
  /** Whether GitHub shows its final check. */
  reported?: boolean;
}

export type Watch = WatchRecord & { id: number };

export async function addWatch(db: Db, record: WatchRecord): Promise<Watch> {
  const row = { repository: record.repository, record: JSON.stringify(record) };
  const { insertId } = await db.insertInto("watches").values(row).executeTakeFirstOrThrow();
  return { ...record, id: Number(insertId) };
}

export async function saveWatch(db: Db, { id, ...record }: Watch): Promise<void> {
  await db.updateTable("watches").set("record", JSON.stringify(record)).where("id", "=", id).execute();
}

/** Oldest first. */
export async function watchesOf(db: Db, repository: string): Promise<Watch[]> {
  const rows = await db.selectFrom("watches").selectAll().where("repository", "=", repository).orderBy("id").execute();
  return rows.map(({ id, record }) => ({ ...JSON.parse(record), id }));
}

/** `at` is when the default branch was at `sha`. */
export interface Anchor {
  sha: string;
  at: number;
}

/** The automatic anchor. A repository that has none yet gets `tip` as its first. */
export async function anchorOf(db: Db, repository: string, tip: string): Promise<Anchor> {
  const query = db.selectFrom("anchors").select(["sha", "at"]).where("repository", "=", repository);
  const known = await query.executeTakeFirst();
  const anchor = known ?? { sha: tip, at: Date.now() };
  if (!known) await saveAnchor(db, repository, anchor);
  return anchor;
}

export async function saveAnchor(db: Db, repository: string, { sha, at }: Anchor): Promise<void> {
  await db.replaceInto("anchors").values({ repository, sha, at }).execute();
}

export async function addMerge(db: Db, repository: string, assessment: string, at: number): Promise<void> {
  await db.replaceInto("merges").values({ repository, assessment, at }).execute();
}

/** The assessment ids of the pull requests that were merged since then, oldest first. */
export async function mergesSince(db: Db, repository: string, since: number): Promise<string[]> {
  const query = db.selectFrom("merges").select("assessment").where("repository", "=", repository);
  return (await query.where("at", ">=", since).orderBy("at").execute()).map(({ assessment }) => assessment);
}
