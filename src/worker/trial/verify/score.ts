/**
 * The score that a trial counts for. The gate takes a trial with no score from 0 to 1 as 1 if it passed and 0 if not, so
 * these rules see to it that no trial gains by a check that failed or a score that is missing. They change no outcome.
 */
import { unitScore } from "../../../domain/score.ts";
import type { TaskSpec } from "../../../domain/task.ts";
import { clamp } from "../../../stats/numbers.ts";
import type { Verification } from "../environment.ts";

/** `score` is the verifier's, and `grade` the judge's. */
export interface Graded extends Verification {
  grade?: number;
}

interface CountedScore {
  score?: number;
  /** Why it is not simply what the verifier or the judge gave. */
  note?: string;
}

/** `graded.passed` says whether the assertions and the verifier passed, whatever the threshold. */
export function countedScore(spec: TaskSpec, graded: Graded): CountedScore {
  return spec.rubric ? scoreWithRubric(spec, graded) : verifierScore(spec, graded);
}

function scoreWithRubric({ scored }: TaskSpec, { score, grade }: Graded): CountedScore {
  // The judge is not asked about work that has already failed.
  if (grade === undefined) return { score: 0 };
  if (score === undefined && !scored) return { score: grade };
  const note = `The score is the mean of the judge's, ${grade}, and the verifier's, ${score ?? "which is missing and counts as 0"}.`;
  return { score: (grade + clamp(score ?? 0, 0, 1)) / 2, note };
}

function verifierScore({ threshold, scored }: TaskSpec, { passed, score }: Graded): CountedScore {
  // On a scale of the task's own, a score that happens to lie from 0 to 1 must not be taken for a share.
  if (unitScore(threshold ?? 1) === undefined) return unitScore(score) === undefined ? { score } : {};
  if (score === undefined) {
    const note = "The verifier wrote no score, which counts as 0. If it need not write one, set `scored: false`.";
    return passed && scored && threshold === undefined ? { score: 0, note } : {};
  }
  // Many verifiers exit with an error unless the score is full. Under a lower threshold, an error must mean something else.
  const isPartialCredit = score < 1 && (threshold ?? 1) === 1;
  if (!passed && score > 0 && !isPartialCredit)
    return { score: 0, note: `The score of ${score} counts as 0, because the work failed for another reason.` };
  const counted = unitScore(score);
  if (counted !== undefined) return { score: counted };
  return {
    score: Math.max(0, score),
    note: `The score of ${score} is not from 0 to 1, so it counts as ${clamp(score, 0, 1)}.`,
  };
}

/** For work whose score must not stand, such as a verifier's that was cut off before its end. */
export function withZeroScore(verified: Verification): Verification {
  if (!verified.score) return verified;
  return {
    ...verified,
    score: 0,
    output: `${verified.output}[The score of ${verified.score} therefore counts as 0.]\n`,
  };
}
