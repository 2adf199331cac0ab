/** A repository over time, worked out from its stored assessments. */
import type { Assessment } from "../../domain/assessment.ts";
import type { Counts } from "../../domain/verdict.ts";
import { type AssessmentStatus, headline, statusOf } from "../verdict/comment.ts";

interface AcceptedPull {
  assessment?: string;
  pull: number;
  by: string;
  reason?: string;
  at: number;
}

/** What only the App knows of a repository. */
export interface Decisions {
  acceptances: AcceptedPull[];
  /** The assessments that compared the default branch with its anchor. */
  anchored: string[];
  /** The assessments of pull requests into other branches. */
  elsewhere: string[];
}

export interface HistoryEntry extends Pick<Assessment, "id" | "head" | "base" | "startedAt"> {
  status: AssessmentStatus;
  headline: string;
  pull?: number;
  usd: number;
}

export interface RepositoryHistory {
  /** One point for each target and commit of the default branch, oldest first. */
  branch: { target: string; commit: string; at: number; passRate: number; usd?: number; tokens?: number }[];
  /** `flips` is the share of trials that disagreed with the usual outcome of their own commit. */
  flaky: (Counts & { target: string; task: string; flips: number })[];
  spend: { day: string; usd: number }[];
  accepted: (AcceptedPull & { headline?: string })[];
  declines: HistoryEntry[];
  recent: HistoryEntry[];
}

// These two only keep the page short.
const MAX_FLAKY = 15;
const MAX_RECENT = 50;
/** With fewer trials than this, one odd result would put a task at the top of the flaky ones. */
const MIN_TRIALS = 4;

/** `assessments` come newest first. */
export function historyOf(
  assessments: readonly Assessment[],
  spend: RepositoryHistory["spend"],
  decisions: Decisions = { acceptances: [], anchored: [], elsewhere: [] },
): RepositoryHistory {
  const anchored = new Set(decisions.anchored);
  const elsewhere = new Set(decisions.elsewhere);
  const onDefaultBranch = assessments.filter(({ id }) => !elsewhere.has(id));
  const measured = measuredCommits(onDefaultBranch, anchored);
  const byId = new Map(assessments.map((assessment) => [assessment.id, assessment]));
  return {
    branch: measured.map(({ tasks: _, ...point }) => point).sort((a, b) => a.at - b.at),
    flaky: flakyTasks(measured),
    spend,
    accepted: decisions.acceptances
      .toSorted((a, b) => b.at - a.at)
      .map((acceptance) => {
        const assessment = byId.get(acceptance.assessment ?? "");
        return { ...acceptance, headline: assessment?.verdict && headline(assessment) };
      }),
    declines: assessments
      .filter(({ id, verdict }) => anchored.has(id) && verdict?.verdict === "regression")
      .map(entryOf),
    recent: assessments.slice(0, MAX_RECENT).map(entryOf),
  };
}

type MeasuredCommit = RepositoryHistory["branch"][number] & { tasks: { name: string; counts: Counts }[] };

/** Many assessments share a commit's trials, so only the one with the most is counted. It is dated at the first use. */
function measuredCommits(assessments: readonly Assessment[], anchored: Set<string>): MeasuredCommit[] {
  const commits = new Map<string, MeasuredCommit>();
  const size = ({ tasks }: MeasuredCommit): number =>
    tasks.reduce((sum, { counts }) => sum + counts.passed + counts.failed, 0);
  for (const assessment of assessments) {
    const side = anchored.has(assessment.id) ? "head" : "base";
    for (const { name: target, verdict, passRate, scorecard, tasks } of assessment.verdict?.targets ?? []) {
      if (!passRate || verdict === "error") continue;
      const figure = (metric: string): number | undefined => scorecard.find((row) => row.metric === metric)?.[side];
      const point: MeasuredCommit = {
        target,
        commit: assessment[side],
        at: assessment.startedAt,
        passRate: passRate[side],
        usd: figure("cost"),
        tokens: figure("tokens-p50"),
        tasks: tasks.map((task) => ({ name: task.name, counts: task[side] })),
      };
      const key = `${target}/${point.commit}`;
      const later = commits.get(key);
      commits.set(key, later && size(later) >= size(point) ? { ...later, at: point.at } : point);
    }
  }
  return [...commits.values()];
}

/** A task that passes on one commit and fails on the next has changed. Only disagreement within a commit is flaky. */
function flakyTasks(commits: readonly MeasuredCommit[]): RepositoryHistory["flaky"] {
  const totals = new Map<string, Counts & { target: string; task: string; odd: number }>();
  for (const { target, tasks } of commits)
    for (const { name: task, counts } of tasks) {
      if (counts.passed + counts.failed < 2) continue;
      const total = totals.get(`${target}/${task}`) ?? { target, task, passed: 0, failed: 0, error: 0, odd: 0 };
      total.passed += counts.passed;
      total.failed += counts.failed;
      total.error += counts.error;
      total.odd += Math.min(counts.passed, counts.failed);
      totals.set(`${target}/${task}`, total);
    }
  return [...totals.values()]
    .filter(({ odd, passed, failed }) => odd > 0 && passed + failed >= MIN_TRIALS)
    .map(({ odd, ...total }) => ({ ...total, flips: odd / (total.passed + total.failed) }))
    .sort((a, b) => b.flips - a.flips)
    .slice(0, MAX_FLAKY);
}

function entryOf(assessment: Assessment): HistoryEntry {
  const { id, head, base, startedAt, verdict, pull, progress } = assessment;
  const status = statusOf(assessment);
  const { usd } = (verdict ?? progress).spend;
  return { id, head, base, startedAt, status, headline: headline(assessment), pull: pull?.number, usd };
}
