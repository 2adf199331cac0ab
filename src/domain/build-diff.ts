/** Whether a change alters what would run, learnt by building both sides. It costs no model call. */

import type { AssessmentRequest } from "./assessment.ts";
import type { Agent } from "./policy/agent.ts";
import type { Limits } from "./policy/limits.ts";
import type { Side } from "./trial.ts";

/** With the two commits, all that the answer depends on. Both sides have the same `agents`. */
export interface BuildInputs {
  agents: Agent[];
  /** The folders that are removed before a build. */
  suites: Record<Side, string[]>;
  limits: Limits;
}

export interface BuildDiffRequest
  extends BuildInputs,
    Pick<AssessmentRequest, "repository" | "head" | "base" | "exam"> {
  /** Names its jobs in the store, so that they can be dropped. */
  owner: string;
}

export type BuildDiff =
  | { kind: "same" }
  /** The first few files of the build that differ. */
  | { kind: "different"; files: string[] }
  | { kind: "failed"; side: Side; log: string }
  | { kind: "no-worker" }
  /** No fault of either commit, such as a registry that is down. */
  | { kind: "error"; message: string };

/** Whether there is no point in trying again. */
export function isFinal(diff: BuildDiff | undefined): boolean {
  return diff !== undefined && diff.kind !== "no-worker" && diff.kind !== "error";
}
