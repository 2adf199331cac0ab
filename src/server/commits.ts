/**
 * What commits say. All of it is read from the clone, where no list of files is cut short and a rename shows both
 * names, and is remembered by SHA, since it cannot change.
 */
import { type Loaded, loadExam, loadPolicy, touchedTargets } from "../assess/exam.ts";
import type { CheckFacts, ExamEdit } from "../domain/check.ts";
import { digestOfValue } from "../domain/digest.ts";
import { isWithin } from "../domain/paths.ts";
import { POLICY_PATH } from "../domain/policy.ts";
import { DEFAULT_PULL_RULES, type PullRules } from "../domain/pull-rules.ts";
import type { GitRepository } from "../services/git/repository.ts";
import { createMemo } from "./memo.ts";
import { type ExamOutline, policyWeakenings, taskWeakenings } from "./weakening.ts";

/** `digest` is equal for two commits whose exams are. */
export type ExamAt = Loaded<{ exam: ExamOutline }> & { rules: PullRules; digest: string };

export type Change = Pick<CheckFacts, "policy" | "gated" | "edit">;

export interface Commits {
  examAt(repository: string, commit: string): Promise<ExamAt>;
  /** Throws where the two share no history. */
  mergeBase(repository: string, tip: string, head: string): Promise<string>;
  /** What the step from `base` to `head` means under `exam`. `mergeBase` has fetched both. */
  changeOf(repository: string, exam: ExamAt, base: string, head: string): Promise<Change>;
}

export function createCommits(repositoryOf: (repository: string) => GitRepository): Commits {
  const exams = createMemo<ExamAt>(200);
  const bases = createMemo<string>(10_000);
  const changes = createMemo<Change>(2000);

  async function cloneWith(repository: string, ...commits: string[]): Promise<GitRepository> {
    const clone = repositoryOf(repository);
    await clone.fetch(commits);
    return clone;
  }

  const examAt: Commits["examAt"] = (repository, commit) =>
    exams(`${repository} ${commit}`, async () => readExam(await cloneWith(repository, commit), commit));

  return {
    examAt,
    mergeBase: (repository, tip, head) =>
      bases(`${repository} ${tip} ${head}`, async () => {
        const base = await (await cloneWith(repository, tip, head)).mergeBase(tip, head);
        if (!base) throw new Error("The head and its base branch have no commit in common.");
        return base;
      }),
    changeOf: (repository, exam, base, head) =>
      changes(`${repository} ${exam.digest} ${base} ${head}`, async () => {
        const changed = await repositoryOf(repository).changedPaths(base, head);
        return readChange(exam, changed, () => Promise.all([examAt(repository, base), examAt(repository, head)]));
      }),
  };
}

async function readExam(clone: GitRepository, commit: string): Promise<ExamAt> {
  const tree = clone.tree(commit);
  const loaded = await loadExam(tree);
  if (loaded.kind === "ok") {
    const exam = { policy: loaded.exam.policy, targets: loaded.exam.targets };
    // An external runner is handed published builds, and only a pull request's are published.
    const rules: PullRules =
      exam.policy.runner === "external" ? { ...exam.policy, mergeQueue: "pass", watch: false } : exam.policy;
    return { kind: "ok", exam, rules, digest: digestOfValue(exam) };
  }
  // A broken suite does not undo the policy's `mode`.
  const alone = await loadPolicy(tree);
  return { ...loaded, rules: alone.kind === "ok" ? alone.policy : DEFAULT_PULL_RULES, digest: digestOfValue(loaded) };
}

type Sides = () => Promise<[base: ExamAt, head: ExamAt]>;

function isExamPath({ targets }: ExamOutline, path: string): boolean {
  return path === POLICY_PATH || targets.some(({ suite }) => isWithin(suite, path));
}

async function readChange(exam: ExamAt, changed: string[], sides: Sides): Promise<Change> {
  if (exam.kind === "absent") return { policy: { kind: "absent" }, gated: [] };
  if (exam.kind === "unusable") {
    const [base, head] = await sides();
    const mended = base.kind !== "ok" && head.kind === "ok" && changed.every((path) => isExamPath(head.exam, path));
    return { policy: { kind: "unusable", problems: exam.problems, mended }, gated: [] };
  }
  const gated = gatedAmong(exam.exam, changed);
  if (!changed.some((path) => isExamPath(exam.exam, path))) return { policy: { kind: "ok" }, gated };
  const [base, head] = await sides();
  // Whatever `paths` says, a new `agent` or `model` is a change to the agent.
  const redefines = changed.includes(POLICY_PATH) && subjectsOf(head) !== subjectsOf(base.kind === "ok" ? base : exam);
  return {
    policy: { kind: "ok" },
    gated: redefines && head.kind === "ok" ? [...new Set([...gated, POLICY_PATH])] : gated,
    edit: editOf(exam.exam, changed, base, head),
  };
}

function subjectsOf(at: ExamAt): string | undefined {
  return at.kind === "ok" ? digestOfValue(at.exam.targets.map(({ subject }) => subject)) : undefined;
}

/** Halving keeps a pull request of many files, few of them gated, from compiling the patterns once for each. */
function gatedAmong(exam: ExamOutline, paths: string[], most = 5): string[] {
  if (most === 0 || touchedTargets(exam.targets, paths).length === 0) return [];
  if (paths.length === 1) return paths;
  const half = paths.length >> 1;
  const first = gatedAmong(exam, paths.slice(0, half), most);
  return [...first, ...gatedAmong(exam, paths.slice(half), most - first.length)];
}

function editOf(current: ExamOutline, changed: string[], base: ExamAt, head: ExamAt): ExamEdit {
  const weakenings = taskWeakenings(current, changed);
  if (head.kind === "unusable") return { problems: head.problems, weakenings };
  if (!changed.includes(POLICY_PATH)) return { problems: [], weakenings };
  if (head.kind === "absent") return { problems: [], weakenings: [{ kind: "policy-removed" }] };
  return {
    problems: [],
    weakenings: [...policyWeakenings(base.kind === "ok" ? base.exam : current, head.exam), ...weakenings],
  };
}
