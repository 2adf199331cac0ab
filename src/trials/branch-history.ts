/**
 * Which builds make the history of a merge base: those that were on its branch, under the same conditions, since the
 * last confirmed change. It is worked out from git's ancestry and the store's record of builds, and reads no trial.
 */
import type { Ancestry } from "../git/ancestry.ts";
import type { KnownBuild, TriedBuild } from "../store/builds.ts";
import type { Digest } from "../util/digest.ts";

export interface BranchHistory {
  /** The keys of the other builds whose trials stand in for base's. */
  keys: Digest[];
  /** No model call from before this time counts, not even one of base's own. */
  since: number;
}

/** A build that reached the branch, and the commits with which it did. */
type LandedBuild = KnownBuild & { landings: string[] };

export function branchHistory(base: TriedBuild, known: KnownBuild[], ancestry: Ancestry): BranchHistory {
  const landed = landedBuilds([base, ...known], ancestry);
  const starts = landed.filter(({ startsAt }) => startsAt !== undefined);
  let builds = landed.filter(({ key, conditions }) => conditions === base.conditions && key !== base.key);
  for (const start of starts) {
    const later = ancestry.fromOn(start.landings);
    // A head that branched off before the change was tried without it, whenever it was merged.
    builds = builds.filter(
      ({ key, commit, mergeBase = "" }) => key === start.key || later.has(commit) || later.has(mergeBase),
    );
  }
  const staleAt = starts.map(({ mergeBase, startsAt = 0 }) => (mergeBase ? 0 : startsAt));
  return { keys: [...new Set(builds.map(({ key }) => key))], since: Math.max(0, ...staleAt) };
}

function landedBuilds(builds: KnownBuild[], ancestry: Ancestry): LandedBuild[] {
  const headsByBase = groupedBy(builds, ({ mergeBase }) => mergeBase);

  /** A fast-forward puts a pull request's earlier heads on the branch too. They share its merge base. */
  function wasFollowed({ commit, mergeBase }: KnownBuild): boolean {
    const others = (mergeBase && headsByBase.get(mergeBase)) || [];
    const rivals = others.filter((other) => other.commit !== commit && ancestry.isOnFirstParents(other.commit));
    if (rivals.length === 0) return false;
    const later = ancestry.fromOn([commit]);
    return rivals.some((other) => later.has(other.commit));
  }

  function landingsOf(build: KnownBuild): string[] {
    const { commit, mergedAs } = build;
    if (mergedAs && ancestry.has(mergedAs)) return [commit, mergedAs];
    return ancestry.wasMergedIn(commit) || (ancestry.isOnFirstParents(commit) && !wasFollowed(build)) ? [commit] : [];
  }

  const all = builds.map((build) => ({ ...build, landings: landingsOf(build) }));
  const byKey = groupedBy(
    all.filter(({ landings }) => landings.length > 0),
    ({ key }) => key,
  );

  /** Git keeps no trace of a squash or a rebase. It shows where a commit after the merge base builds as head does. */
  function landingsByBuild({ key, mergeBase }: KnownBuild): string[] {
    const alike = (byKey.get(key) ?? []).flatMap(({ landings }) => landings);
    if (!mergeBase || alike.length === 0) return alike;
    const later = ancestry.fromOn([mergeBase]);
    return alike.filter((commit) => commit !== mergeBase && later.has(commit));
  }

  return all
    .map((build) => (build.landings.length > 0 ? build : { ...build, landings: landingsByBuild(build) }))
    .filter(({ landings }) => landings.length > 0);
}

function groupedBy<Key, Value>(values: Value[], keyOf: (value: Value) => Key): Map<Key, Value[]> {
  const groups = new Map(values.map((value): [Key, Value[]] => [keyOf(value), []]));
  for (const value of values) groups.get(keyOf(value))?.push(value);
  return groups;
}
