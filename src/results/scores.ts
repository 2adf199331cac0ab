/** Turns another tool's scores into passes and failures, or names the flag that would settle how. */
import type { ReadingOptions } from "../domain/policy/reading.ts";
import type { Outcome } from "../domain/trial.ts";
import { InputError } from "../util/errors.ts";
import { refuse } from "../util/text.ts";
import type { FoundTrial, ToolScore } from "./source.ts";

/** How many scores an error message lists. */
const MAX_LISTED = 20;

type Complain = (message: string) => never;

/** Sets the outcome of each trial that has scores. */
export function applyScores(sides: Iterable<FoundTrial[]>, { score: wanted, threshold }: ReadingOptions): void {
  // The score that decided each task's latest trial. Both sides must be measured by the same one.
  const choices = new Map<string, { label: string; hadOthers: boolean }>();
  for (const trials of sides) {
    const scored = trials.flatMap(({ details }) => details?.scores?.all ?? []);
    if (wanted && scored.length > 0 && named(scored, wanted).length === 0)
      throw new InputError(
        `No trial of "${trials[0]?.agent}" has the score ${wanted.join(" or ")}. Give --score one of ${listOf(scored)}.`,
      );
    for (const trial of trials) {
      if (trial.isScoreOnly) trial.outcome = (trial.score ?? 0) >= (threshold ?? 1) ? "passed" : "failed";
      if (!trial.details?.scores) continue;
      const { file, scores } = trial.details;
      const deciding = wanted ? named(scores.all, wanted) : scores.main;
      const complain: Complain = (message) => refuse(file, `${trial.task} ${message}`);
      trial.outcome = agreedOutcome(deciding, threshold, complain);
      if (wanted || trial.outcome === "error") continue;
      const choice = { label: listOf(deciding), hadOthers: deciding.length < scores.all.length };
      const earlier = choices.get(trial.task) ?? choice;
      // A scorer that was only renamed leaves nothing to choose.
      if (earlier.label !== choice.label && (earlier.hadOthers || choice.hadOthers))
        complain(`is decided by ${choice.label} here and by ${earlier.label} elsewhere; choose one with --score`);
      choices.set(trial.task, choice);
    }
  }
}

function named(scores: ToolScore[], wanted: string[]): ToolScore[] {
  const found = wanted.map((name) => scores.filter((score) => [labelOf(score), score.name, score.key].includes(name)));
  return found.find((matches) => matches.length > 0) ?? [];
}

/** Several scores need no choice between them as long as they agree. */
function agreedOutcome(scores: ToolScore[], threshold: number | undefined, complain: Complain): Outcome {
  const outcomes = new Set(scores.map((score) => outcomeOf(score, threshold)));
  const [outcome] = outcomes;
  const [score] = scores;
  if (!score) return "error";
  if (outcome && outcomes.size === 1) return outcome;
  if (scores.length > 1) complain(`has the scores ${listOf(scores)}; choose the one that counts with --score NAME`);
  if (score.value === "unreadable")
    complain(`has a ${listOf(scores)} that is no number and none of C, P, I and N; choose another score with --score`);
  return complain(
    `scored ${score.value} on ${listOf(scores)}, which is neither a pass nor a failure; give the least score that passes with --threshold, such as --threshold 1`,
  );
}

/** With no threshold only 0 and 1 are clear. Any fixed one would hide a fall that stays on one side of it. */
function outcomeOf({ value }: ToolScore, threshold: number | undefined): Outcome | undefined {
  if (value === "ungraded") return "error";
  if (value === "unreadable" || (threshold === undefined && value !== 0 && value !== 1)) return undefined;
  return value >= (threshold ?? 1) ? "passed" : "failed";
}

function labelOf({ name, key }: ToolScore): string {
  return key === undefined ? name : `${name}.${key}`;
}

function listOf(scores: ToolScore[]): string {
  const labels = [...new Set(scores.map(labelOf))].sort().slice(0, MAX_LISTED);
  return labels.map((label) => JSON.stringify(label.slice(0, 100))).join(", ");
}
