/** The commits that led to one commit, and how they are related. */
import type { GitRepository } from "./repository.ts";
import { git } from "./repository.ts";

/** Keeps the walk under a second in the largest repositories. Older commits are taken not to be ancestors. */
const MOST_COMMITS = 20_000;

export interface Ancestry {
  /** Whether this is the commit itself or one of its ancestors. */
  has(commit: string): boolean;
  /** Whether it is reached by first parents alone, and so is on the branch's own line. */
  isOnFirstParents(commit: string): boolean;
  /** Whether a merge commit brought it in as the last commit of another branch. */
  wasMergedIn(commit: string): boolean;
  /** Those of `commits` that are in the ancestry, with all their descendants in it. */
  fromOn(commits: readonly string[]): Set<string>;
}

export async function readAncestry({ dir }: GitRepository, tip: string): Promise<Ancestry> {
  const output = await git(dir, ["rev-list", "--parents", `--max-count=${MOST_COMMITS}`, tip, "--"]);
  const lines = output.toString().trim().split("\n");
  return ancestryOf(tip, new Map(lines.map((line) => line.split(" ")).map(([own = "", ...rest]) => [own, rest])));
}

export function ancestryOf(tip: string, parents: ReadonlyMap<string, readonly string[]>): Ancestry {
  const children = new Map([...parents.keys()].map((commit): [string, string[]] => [commit, []]));
  for (const [commit, own] of parents) for (const parent of own) children.get(parent)?.push(commit);
  const mergedIn = new Set([...parents.values()].flatMap((own) => own.slice(1)));
  const firstParents = new Set<string>();
  for (let commit: string | undefined = tip; commit; commit = parents.get(commit)?.[0]) firstParents.add(commit);
  const has = (commit: string): boolean => parents.has(commit);
  return {
    has,
    isOnFirstParents: (commit) => has(commit) && firstParents.has(commit),
    wasMergedIn: (commit) => has(commit) && mergedIn.has(commit),
    fromOn(commits) {
      const found = new Set(commits.filter(has));
      for (const commit of found) for (const child of children.get(commit) ?? []) found.add(child);
      return found;
    },
  };
}
