import type { Subject } from "../domain/agent.ts";
import type { AssessmentRequest } from "../domain/assessment.ts";
import { digestOfValue } from "../domain/digest.ts";
import { type Exam, type Target, targetsOf } from "../domain/exam.ts";
import { POLICY_PATH } from "../domain/policy.ts";
import type { Problem } from "../domain/problem.ts";
import type { GitRepository } from "../services/git/repository.ts";
import { loadPolicy, touchedTargets } from "./exam.ts";
import { type BySide, bySide } from "./stored.ts";

export interface Match {
  target: Target;
  subjects: BySide<Subject>;
}

export interface Plan {
  matches: Match[];
  /** The folders that are removed before a build. */
  suites: BySide<string[]>;
}

/**
 * Which targets to run, and what each side brings to them. With `ownPolicies` a side's own policy gives its agent and
 * model; the exam's stand in where it has none, or where base's has since become unreadable.
 */
export async function planOf(
  git: GitRepository,
  request: AssessmentRequest,
  exam: Exam,
  ownPolicies: boolean,
): Promise<Plan | { problems: Problem[] }> {
  const load = (commit: string) => (ownPolicies ? loadPolicy(git.tree(commit)) : ({ kind: "absent" } as const));
  const loaded = { base: await load(request.base), head: await load(request.head) };
  const changed = await git.changedPaths(request.base, request.head);
  if (loaded.head.kind === "unusable" && changed.includes(POLICY_PATH)) return loaded.head;
  const own = bySide((side) => {
    const policy = loaded[side];
    return policy.kind === "ok" ? targetsOf(policy.policy) : [];
  });

  const all = exam.targets.map((target) => ({
    target,
    paths: target.paths,
    subjects: bySide((side) => (own[side].find(({ name }) => name === target.name) ?? target).subject),
  }));
  const touched = touchedTargets(all, changed);
  const differs = ({ subjects }: (typeof all)[number]): boolean =>
    digestOfValue(subjects.base) !== digestOfValue(subjects.head);
  const due = all.filter((match) => touched.includes(match) || differs(match));
  return {
    // Someone asked for this assessment, so a change outside every gated path is still measured.
    matches: due.length > 0 ? due : all,
    suites: bySide((side) => [...new Set([...exam.targets, ...own[side]].map(({ suite }) => suite))]),
  };
}
