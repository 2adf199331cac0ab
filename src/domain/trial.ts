export type Side = "base" | "head";
export const SIDES: readonly Side[] = ["base", "head"];

/** `error` means that the fault was not the agent's. */
export type Outcome = "passed" | "failed" | "error";

/** What a trial would have cost with no replay. A figure that was not measured is absent. */
export interface Measures {
  /** Input, cached input included, plus output, reasoning included. */
  tokens?: number;
  /** Absent where the model has no price. */
  costUsd?: number;
  modelCalls?: number;
  toolCalls?: number;
  durationS?: number;
  firstTokenS?: number;
  firstEditS?: number;
}

/** What was really sent to a provider. An unpriced model is charged at the gateway's assumed price. */
export interface Spend {
  tokens: number;
  usd: number;
}

/** How far a coupled trial followed its recording. */
export interface Replayed {
  /** Model calls that were answered from the recording. */
  calls: number;
  /** The first thing that differed, as a short text. Absent when the trial followed the recording to its end. */
  difference?: string;
}

/** How the agent's process ended. */
export type Ending = "exited" | "timeout" | "memory" | "processes" | "disk" | "output" | "tokens";

/** Why a trial is an `error`. Only Benchgate says this. */
export interface Fault {
  kind: "provider" | "judge" | "setup" | "sandbox" | "unmet-need" | "allowance" | "worker" | "recorded";
  message: string;
}

export interface TrialResult {
  outcome: Outcome;
  fault?: Fault;
  score?: number;
  ending?: Ending;
  exitCode?: number;
  measures: Measures;
  paid: Spend;
  /** The judge model's spend, counted apart from the agent's. */
  judgePaid?: Spend;
  /** The version that the provider said had answered. */
  modelVersion?: string;
  replayed?: Replayed;
}

/** One row of a trials file, or one trial of another tool's results. */
export interface RecordedTrial {
  agent: string;
  task: string;
  outcome: Outcome;
  measures: Measures;
}
