/** Which commit each contender was built from, and how pull requests were merged. A branch's history is found by these. */
import type { Side } from "../domain/trial.ts";
import type { Digest } from "../util/digest.ts";
import type { Db } from "./schema.ts";

/** Each assessment adds two for a target, so this reaches back much further than stored trials last. */
const MOST_BUILDS = 10_000;

/** Each agent and model that a repository gates has a history of its own. */
export interface RepositoryTarget {
  repository: string;
  target: string;
}

/** One commit's contender, as one comparison or baseline tried it. */
export interface TriedBuild {
  key: Digest;
  conditions: Digest;
  commit: string;
  /** Present on a head. */
  mergeBase?: string;
}

export interface KnownBuild extends TriedBuild {
  /** The commit that GitHub merged this head as. */
  mergedAs?: string;
  /** When its comparison began, if the finding of that starts the history anew from this side. */
  startsAt?: number;
}

export async function saveBuild(db: Db, of: RepositoryTarget, comparison: number, build: TriedBuild): Promise<void> {
  const { key, conditions, commit: sha, mergeBase = "" } = build;
  const row = { repository: of.repository, target: of.target, comparison, key, conditions, sha, merge_base: mergeBase };
  await db.replaceInto("builds").values(row).execute();
}

export async function saveMergedHead(db: Db, repository: string, head: string, mergedAs: string): Promise<void> {
  await db.replaceInto("merged_heads").values({ repository, head, merged_as: mergedAs }).execute();
}

export async function saveStartsOfHistory(db: Db, comparison: number, starts: Record<Side, boolean>): Promise<void> {
  const changes = { starts_at_base: Number(starts.base), starts_at_head: Number(starts.head) };
  await db.updateTable("comparisons").set(changes).where("id", "=", comparison).execute();
}

export async function knownBuilds(db: Db, { repository, target }: RepositoryTarget): Promise<KnownBuild[]> {
  const rows = await db
    .selectFrom("builds")
    .innerJoin("comparisons", "comparisons.id", "builds.comparison")
    .leftJoin("merged_heads", (join) =>
      join.onRef("merged_heads.repository", "=", "builds.repository").onRef("merged_heads.head", "=", "sha"),
    )
    .select(["builds.key", "conditions", "sha", "merge_base", "merged_as"])
    .select(["starts_at_base", "starts_at_head", "created_at"])
    .where("builds.repository", "=", repository)
    .where("target", "=", target)
    .orderBy("comparison", "desc")
    .limit(MOST_BUILDS)
    .execute();
  return rows.map((row) => ({
    key: row.key,
    conditions: row.conditions,
    commit: row.sha,
    mergeBase: row.merge_base || undefined,
    mergedAs: row.merged_as ?? undefined,
    startsAt: (row.merge_base ? row.starts_at_head : row.starts_at_base) ? row.created_at : undefined,
  }));
}
