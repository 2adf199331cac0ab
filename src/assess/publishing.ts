import { basename } from "node:path";
import type { Assessment } from "../domain/assessment.ts";
import type { Digest } from "../domain/digest.ts";
import type { Exam, Target } from "../domain/exam.ts";
import type { Published } from "../domain/publish.ts";
import type { Publisher } from "../services/registry/publisher.ts";
import type { Store } from "../services/store/store.ts";

/** Publishes each distinct head build once. Names come from the exam alone, never from the PR. */
export async function publishBuilds(
  { publisher, store }: { publisher?: Publisher; store: Store },
  { pull, head, repository }: Assessment,
  exam: Exam,
  builds: { target: Target; digest: Digest }[],
): Promise<Published[]> {
  const { publish } = exam.policy;
  if (!publisher || !publish || !pull || (pull.fork && !publish.forks)) return [];
  const usualName = ({ packageName }: Target): string => publish.name ?? `${packageName ?? basename(repository)}-eval`;
  const makes = ({ subject: { agent } }: Target): string => JSON.stringify([agent.path, agent.build]);
  /** The first target to use a name keeps it; one that builds something else under that name adds its own to it. */
  const nameOf = (target: Target): string => {
    const namesakes = exam.targets.filter((other) => usualName(other) === usualName(target));
    const maker = namesakes.find((other) => makes(other) === makes(target));
    return maker === namesakes[0] ? usualName(target) : `${usualName(target)}-${maker?.name.toLowerCase()}`;
  };

  const published: Published[] = [];
  const done = new Map<string, Digest>();
  for (const { target, digest } of builds) {
    const usual = nameOf(target);
    if (done.get(usual) === digest) continue;
    // The PR itself may make two targets build differently.
    const name = done.has(usual) ? `${usualName(target)}-${target.name.toLowerCase()}` : usual;
    done.set(name, digest);
    const buildPath = await store.blobs.path(digest);
    published.push(await publisher.publish({ name, tag: publish.tag, pull: pull.number, sha: head, buildPath }));
  }
  return published;
}
