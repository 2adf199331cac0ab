/** Turns recorded scores into outcomes and scores from 0 to 1, or names the flag that would settle how. */
import type { ReadingOptions } from "../domain/policy/reading.ts";
import { unitScore } from "../domain/score.ts";
import type { Outcome } from "../domain/trial.ts";
import { clamp } from "../stats/numbers.ts";
import { InputError } from "../util/errors.ts";
import { refuse } from "../util/text.ts";
import type { FoundTrial, ToolScore } from "./source.ts";

/** How many scores an error message lists. */
const MAX_LISTED = 20;

type Complain = (message: string) => never;

/** Sets the outcome and the score of each trial that its scores decide. */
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
      if (trial.isScoreOnly) trial.outcome = outcomeOfRow(trial, threshold);
      if (!trial.details?.scores) continue;
      const { file, scores } = trial.details;
      const deciding = wanted ? named(scores.all, wanted) : scores.main;
      const complain: Complain = (message) => refuse(file, `${trial.task} ${message}`);
      trial.outcome = agreedOutcome(deciding, threshold, complain);
      if (trial.outcome === "error") continue;
      keepScore(trial, file, deciding, threshold);
      if (wanted) continue;
      const choice = { label: listOf(deciding), hadOthers: deciding.length < scores.all.length };
      const earlier = choices.get(trial.task) ?? choice;
      // A scorer that was only renamed leaves nothing to choose.
      if (earlier.label !== choice.label && (earlier.hadOthers || choice.hadOthers))
        complain(`is decided by ${choice.label} here and by ${earlier.label} elsewhere; choose one with --score`);
      choices.set(trial.task, choice);
    }
  }
}

function outcomeOfRow({ score = 0 }: FoundTrial, threshold = 1): Outcome {
  if (unitScore(threshold) === undefined)
    throw new InputError(
      `A trials file's scores are from 0 to 1, so give --threshold in that range, not ${threshold}.`,
    );
  return outcomeAt(score, threshold);
}

function named(scores: ToolScore[], wanted: string[]): ToolScore[] {
  const found = wanted.map((name) => scores.filter((score) => [labelOf(score), score.name, score.key].includes(name)));
  return found.find((matches) => matches.length > 0) ?? [];
}

/** Several scores need no choice between them as long as they agree. With a threshold, their outcomes must. */
function agreedOutcome(scores: ToolScore[], threshold: number | undefined, complain: Complain): Outcome {
  const outcomes = new Set(scores.map((score) => outcomeOf(score, threshold)));
  const [outcome] = outcomes;
  const [score] = scores;
  if (!score) return "error";
  if (outcome && outcomes.size === 1 && (threshold !== undefined || areEqual(scores))) return outcome;
  if (scores.length > 1) complain(choiceAmong(scores));
  if (score.value === "unreadable")
    complain(`has a ${listOf(scores)} that is no number and none of C, P, I and N; choose another score with --score`);
  return complain(
    `scored ${score.value} on ${listOf(scores)}, which is not from 0 to 1; scale the scores to that, or give the least score that passes with --threshold`,
  );
}

/** A score on another scale has no outcome without a threshold. */
function outcomeOf({ value }: ToolScore, threshold: number | undefined): Outcome | undefined {
  if (value === "ungraded") return "error";
  const score = threshold === undefined ? unitScore(value) : value;
  return typeof score === "number" ? outcomeAt(score, threshold) : undefined;
}

/** With no threshold only a full score passes, and the mean score shows any change below that. */
function outcomeAt(score: number, threshold = 1): Outcome {
  return score >= threshold ? "passed" : "failed";
}

/** Gives the trial the score that decided it. A threshold outside 0 to 1 shows that the scores are on another scale. */
function keepScore(trial: FoundTrial, file: string, deciding: ToolScore[], threshold = 1): void {
  if (unitScore(threshold) === undefined) {
    const message = `the threshold of ${threshold} is for scores that are not from 0 to 1`;
    trial.scoreProblem = { file, message, reach: "task" };
  } else if (areEqual(deciding)) trial.score = clamp(Number(deciding[0]?.value), 0, 1);
  else trial.scoreProblem = { file, message: `${trial.task} ${choiceAmong(deciding)}`, reach: "task" };
}

function areEqual(scores: ToolScore[]): boolean {
  return scores.every(({ value }) => value === scores[0]?.value);
}

function choiceAmong(scores: ToolScore[]): string {
  return `has the scores ${listOf(scores)}; choose the one that counts with --score NAME`;
}

function labelOf({ name, key }: ToolScore): string {
  return key === undefined ? name : `${name}.${key}`;
}

function listOf(scores: ToolScore[]): string {
  const labels = [...new Set(scores.map(labelOf))].sort().slice(0, MAX_LISTED);
  return labels.map((label) => JSON.stringify(label.slice(0, 100))).join(", ");
}
