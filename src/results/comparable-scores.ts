/** Leaves out scores that cannot be compared. They go from every side alike, so that no side gains by it. */
import { describeProblem, InputError } from "../util/errors.ts";
import type { FoundTrial } from "./source.ts";

/** Returns a note for the user on each kind of score that it left out. */
export function keepComparableScores(sides: Map<string, FoundTrial[]>): string[] {
  const all = [...sides.values()].flat();
  const problem = all.find(({ scoreProblem }) => scoreProblem?.reach === "all")?.scoreProblem;
  // Rows with no `passed` would have nothing left to be judged by.
  if (problem && all.some(({ isScoreOnly }) => isScoreOnly)) throw new InputError([problem]);
  const cause = problem ? describeProblem(problem) : sideWithoutScores(sides, all);
  if (cause) {
    for (const trial of all) trial.score = undefined;
    return [`Left out all scores, so only the pass rate is judged. ${cause}`];
  }

  const troubled = all.filter(({ scoreProblem }) => scoreProblem);
  const first = troubled[0]?.scoreProblem;
  if (!first) return [];
  const tasks = new Set(troubled.map(({ task }) => task));
  for (const trial of all) if (tasks.has(trial.task)) trial.score = undefined;
  return [`Left out the scores of ${tasks.size} of the tasks, whose outcomes still count. ${describeProblem(first)}`];
}

/** Such a side's passes would count as 1, against what the others really scored. */
function sideWithoutScores(sides: Map<string, FoundTrial[]>, all: FoundTrial[]): string | undefined {
  const isPartial = ({ score = 0 }: FoundTrial): boolean => score > 0 && score < 1;
  const scoredTasks = new Set(all.filter(isPartial).map(({ task }) => task));
  for (const [name, trials] of sides) {
    if (trials.some(({ score, scoreProblem }) => score !== undefined || scoreProblem)) continue;
    if (trials.some(({ task, outcome }) => outcome === "passed" && scoredTasks.has(task)))
      return `No trial of "${name}" has a score; record scores for every side.`;
  }
  return undefined;
}
