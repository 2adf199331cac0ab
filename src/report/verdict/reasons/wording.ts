/** The form of a reason's wording, and the phrases that several reasons share. */
import type { Finding, Reason } from "../../../domain/verdict.ts";
import { type Block, code, type Line, line, type Span } from "../../document.ts";

/** Where a message is read: on a pull request, after `compare`, or after `judge`. It decides what can be done next. */
export type Reader = "pull" | "compare" | "judge";

export interface ReasonWording {
  /** Follows the verdict's name in a headline. It contains no outside text, since it is also a check's title. */
  gist: string;
  /** What the gist and the figures leave unsaid. */
  detail?: Line;
  /** Output that shows it. */
  evidence?: Block;
  /** What to do when this reason decided a verdict other than `pass`. */
  next?: Line;
}

/** For each kind of reason, the function that words it. */
export type Wordings = {
  [Kind in Reason["kind"]]: (reason: Reason & { kind: Kind }, reader: Reader, finding: Finding) => ReasonWording;
};

export const RUN_AGAIN: Record<Reader, Line> = {
  pull: line`comment ${code("/benchgate run")}`,
  compare: line`run ${code("benchgate compare")} again`,
  judge: line`run ${code("benchgate judge")} again`,
};

export const AFTER_FIXING: Record<Reader, Line> = {
  pull: ["push"],
  compare: line`${RUN_AGAIN.compare} on a new commit`,
  judge: RUN_AGAIN.judge,
};

export function moreTrials(reader: Reader, budgetKey?: Span): Line {
  if (reader === "pull")
    return line`Comment ${code("/benchgate more")} to continue the same test. That adds twice the estimate to the budget, or the policy's budget if that is more.`;
  if (reader === "judge") return line`Record more trials of both sides and ${RUN_AGAIN.judge}.`;
  const raise = budgetKey
    ? line`Raise ${budgetKey} in the base branch's policy, or in the one that ${code("--policy")} names,`
    : line`Raise or drop ${code("--repeats")}`;
  return line`${raise} and ${RUN_AGAIN.compare}. Finished trials are kept.`;
}
