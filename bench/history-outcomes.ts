/** What `bench:history` learns of each commit from the store, and the totals against the fixed design. */
import type { TrialResult } from "../src/domain/trial.ts";
import type { Verdict, VerdictKind } from "../src/domain/verdict.ts";
import { count, number } from "../src/report/figures.ts";
import { verdictJson } from "../src/report/verdict/json.ts";
import { meanOf, sumOf } from "../src/stats/numbers.ts";
import { assessmentsOf } from "../src/store/assessments.ts";
import type { Db } from "../src/store/schema.ts";
import { spendOf } from "../src/store/spend.ts";
import { isGradedRecord, trialsOfAssessment } from "../src/store/trials.ts";
import { holdTo } from "./targets.ts";

/** The fixed design runs five fresh trials of each task on each of two sides. */
const FIXED_TRIALS_A_TASK = 10;
/** Of pi's last 400 commits to its agent, 13 touch the prompt or a tool, so about one commit in 30 should go live. */
const TARGET_SAVING = 25;
/** A commit has one more assessment each time that the benchmark is interrupted in it. */
const MOST_ASSESSMENTS = 1000;
/** Enough of a failed build's log to show a compiler's last error. */
const SHOWN_LINES = 12;

const COURSES = ["built alike", "replayed to the end", "went live", "did not build", "ended in an error"] as const;
type Course = (typeof COURSES)[number];

export interface HistoryCommit {
  sha: string;
  parent: string;
  subject: string;
}

/** A trial that passed or failed. `task` includes its target's name. */
interface GradedTrial extends TrialResult {
  task: string;
  isHead: boolean;
}

export interface CommitOutcome {
  verdict: VerdictKind;
  course: Course;
  /** The first difference, or why the commit could not be compared. */
  cause?: string;
  /** All that the model was paid for, in every attempt at this commit. */
  liveTokens: number;
  /** Those that were run for this commit. */
  trials: GradedTrial[];
}

/** Nothing if the commit has no verdict yet, or only the fault of a registry or a worker, which is worth another try. */
export async function readOutcome(
  db: Db,
  repository: string,
  { sha, parent }: HistoryCommit,
): Promise<CommitOutcome | undefined> {
  const attempts = await assessmentsOf(db, { repository, head: sha, base: parent }, MOST_ASSESSMENTS);
  const { id, verdict } = attempts[0] ?? {};
  if (!id || !verdict || verdictJson(verdict).reasons[0]?.kind === "fault") return undefined;
  const spends = await Promise.all(attempts.map((attempt) => spendOf(db, attempt.id)));
  const trials = (await trialsOfAssessment(db, id)).flatMap((trial) =>
    isGradedRecord(trial) && !trial.stored
      ? { ...trial.finished.result, task: `${trial.target}/${trial.task}`, isHead: trial.side === "head" }
      : [],
  );
  const liveTokens = sumOf(spends, ({ tokens }) => tokens);
  return { verdict: verdict.verdict, ...courseOf(verdict, trials), liveTokens, trials };
}

function courseOf(verdict: Verdict, trials: GradedTrial[]): Pick<CommitOutcome, "course" | "cause"> {
  const deciding = verdict.targets.flatMap(({ reasons }) => reasons.slice(0, 1));
  const { headline } = verdictJson(verdict);
  const withOutput = (output: string): string =>
    [headline, ...output.trim().split("\n").slice(-SHOWN_LINES)].join("\n");
  for (const reason of deciding) {
    if (reason.kind === "build-failed") return { course: "did not build", cause: withOutput(reason.log) };
    if (reason.kind === "agent-did-not-start") return { course: "ended in an error", cause: withOutput(reason.output) };
  }
  if (verdict.verdict === "error") return { course: "ended in an error", cause: headline };
  if (deciding.every(({ kind }) => kind === "same-build")) return { course: "built alike" };
  const heads = trials.filter(({ isHead }) => isHead);
  const difference = heads.find(({ replayed }) => replayed?.difference)?.replayed?.difference;
  if (difference) return { course: "went live", cause: difference };
  if (heads.every(({ replayed }) => replayed)) return { course: "replayed to the end" };
  return { course: "went live", cause: "No request differed, but the gate asked for live trials of head." };
}

export function lineOf({ sha, subject }: HistoryCommit, outcome: CommitOutcome): string {
  const { verdict, course, cause, liveTokens, trials } = outcome;
  const figures = `${number(trials.length).padStart(4)} trials ${number(liveTokens).padStart(10)} live tokens`;
  const line = [sha.slice(0, 8), verdict.padEnd(12), course.padEnd(19), figures, subject.slice(0, 60)].join("  ");
  return cause ? `${line}\n${cause.replace(/^/gm, "          ")}` : line;
}

/** One commit under the fixed design, from each task's mean over the run. A replayed trial counts as if it were live. */
function fixedTokensOfCommit(trials: GradedTrial[]): number {
  const tokensOf = ({ measures, judgePaid }: GradedTrial): number => (measures.tokens ?? 0) + (judgePaid?.tokens ?? 0);
  const meanOfTask = (name: string): number =>
    meanOf(
      trials.filter(({ task }) => task === name),
      tokensOf,
    );
  return Math.round(FIXED_TRIALS_A_TASK * sumOf([...new Set(trials.map(({ task }) => task))], meanOfTask));
}

export function reportTotals(outcomes: CommitOutcome[]): void {
  const commitsThat = (wanted: Course): number => outcomes.filter(({ course }) => course === wanted).length;
  const verdicts = outcomes.map(({ verdict }) => verdict);
  const tally = [...new Set(verdicts)].map((kind) => `${verdicts.filter((one) => one === kind).length} ${kind}`);
  const live = sumOf(outcomes, ({ liveTokens }) => liveTokens);
  const compared = commitsThat("replayed to the end") + commitsThat("went live");
  const alike = commitsThat("built alike");
  const perCommit = fixedTokensOfCommit(outcomes.flatMap(({ trials }) => trials));
  console.log(`
Commits: ${COURSES.map((course) => `${commitsThat(course)} ${course}`).join(", ")}.
Verdicts: ${tally.join(", ")}.
Live tokens: ${number(live)}, the first recordings included.
Fixed design: ${number(compared * perCommit)} tokens, for five fresh trials a task and side on ${count(compared, "commit")}.
It is charged nothing for a commit that builds alike, does not build or ends in an error.`);
  if (alike > 0)
    console.log(`Charged for those that build alike too, it would take ${number((compared + alike) * perCommit)}.`);
  // With no tokens nothing was measured, which is no saving.
  holdTo(
    "fewer live tokens than the fixed design",
    live && (compared * perCommit) / live,
    { atLeast: TARGET_SAVING },
    "x",
  );
}
