import { basename } from "node:path";
import type { Assessment } from "../domain/assessment.ts";
import type { Exam, Target } from "../domain/exam.ts";
import { recipeKeyOf } from "../domain/policy/agent.ts";
import type { Policy } from "../domain/policy/policy.ts";
import type { Published } from "../domain/policy/publish.ts";
import type { BySide, Side } from "../domain/trial.ts";
import type { Publisher } from "../registry/publisher.ts";
import type { Store } from "../store/store.ts";
import type { Digest } from "../util/digest.ts";
import type { BuiltTarget } from "./plan.ts";

/** Each side's published versions, by the name of their target. */
export type PublishedVersions = BySide<Map<string, Published>>;

export function publishes({ publish }: Policy, { pull }: Assessment): boolean {
  return publish !== false && pull !== undefined && (!pull.fork || publish.forks);
}

/** Publishes each distinct build once, and gives each target's version. Names come from the exam, never from the PR. */
export async function publishBuilds(
  store: Store,
  publisher: Publisher,
  { pull, repository, ...commits }: Assessment,
  { policy: { publish }, targets }: Exam,
  side: Side,
  built: BuiltTarget[],
): Promise<Map<string, Published>> {
  const versions = new Map<string, Published>();
  if (!publish || !pull) return versions;
  const usualName = ({ packageName }: Target): string =>
    publish.name ?? `${packageName ?? basename(repository).toLowerCase()}-eval`;
  const ownName = (target: Target): string => `${usualName(target)}-${target.name.toLowerCase()}`;
  const makes = ({ subject: { agent } }: Target): string => recipeKeyOf(agent);
  /** The first target to use a name keeps it; one that builds something else under that name adds its own to it. */
  const nameOf = (target: Target): string => {
    const namesakes = targets.filter((other) => usualName(other) === usualName(target));
    const maker = namesakes.find((other) => makes(other) === makes(target)) ?? target;
    return maker === namesakes[0] ? usualName(target) : ownName(maker);
  };

  const done = new Map<string, { digest: Digest; version: Published }>();
  for (const { target, builds } of built) {
    const { digest } = builds[side];
    if (!digest) continue;
    const earlier = done.get(nameOf(target));
    // The PR itself may make two targets build differently.
    const name = earlier && earlier.digest !== digest ? ownName(target) : nameOf(target);
    const buildPath = await store.blobs.path(digest);
    const publication = { name, tag: publish.tag, pull: pull.number, sha: commits[side], buildPath };
    const version = done.get(name)?.version ?? (await publisher.publish(publication));
    done.set(name, { digest, version });
    versions.set(target.name, version);
  }
  return versions;
}
