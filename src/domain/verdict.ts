import type { Problem } from "../util/errors.ts";
import type { Interval, ScorecardRow } from "./scorecard.ts";
import type { Fault, Side, Spend, TrialResult } from "./trial.ts";

/** Worst first. */
export const VERDICT_KINDS = ["regression", "error", "tradeoff", "inconclusive", "pass"] as const;
export type VerdictKind = (typeof VERDICT_KINDS)[number];

export type LimitedFigure = "cost" | "tokens" | "latency" | "tool-calls";

/** One of head's trials that did not end normally. */
export interface BadEnding extends Pick<TrialResult, "ending" | "exitCode"> {
  task: string;
  output: string;
}

/** What the trials showed. */
export type GateReason =
  | { kind: "within-tolerance" }
  | { kind: "gain" }
  | { kind: "pass-rate-fell" }
  | { kind: "task-broken"; tasks: string[]; critical: string[]; blocks: boolean }
  /** `increase` and `limit` are shares. A rise from zero has no `increase`. */
  | { kind: "over-limit"; figure: LimitedFigure; increase?: number; limit: number }
  /** The shares of trials in which the agent crashed, hung or hit a limit. It blocks once it is `certain`. */
  | { kind: "bad-endings"; base: number; head: number; certain: boolean; example?: BadEnding }
  /** `more` estimates what a decision would still take. */
  | { kind: "too-little-evidence"; ranOut?: "usd" | "trials" | "minutes" | "repeats"; more?: CostEstimate }
  /** A total is over its limit, by no more than chance could explain. */
  | { kind: "limit-in-doubt"; figure: LimitedFigure; increase?: number; limit: number }
  /** A limit was not applied, since this side has no figures for it. */
  | { kind: "limit-unmeasured"; figure: LimitedFigure; side: Side }
  /** Only the other side's model has a price, so the limit on cost was applied to tokens. */
  | { kind: "cost-unknown"; side: Side }
  /** These tasks lack a result on one side or both. */
  | { kind: "results-missing"; tasks: string[] }
  /** Critical tasks that head has not shown to work, and that are not shown to be broken. */
  | { kind: "critical-in-doubt"; tasks: string[] }
  | { kind: "too-many-errors"; fault?: Fault }
  /** The verdict depends on whether the errors that one side has over the other were failures. */
  | { kind: "one-sided-errors"; fault?: Fault }
  | { kind: "nothing-passes" }
  /** Base passes almost nothing, or under half of what it did in its `stored` trials, or is often `unanswered`. All are shares. */
  | { kind: "base-collapsed"; rate: number; stored?: number; unanswered?: number }
  /** Fresh base trials disagreed with the stored ones, which were then set aside. */
  | { kind: "stale-baseline"; stored: number; fresh: number }
  /** Every head trial followed its recording to the end. */
  | { kind: "change-not-exercised" };

/** What was settled without the gate. */
export type AssessReason =
  | { kind: "same-build" }
  | { kind: "build-failed"; side: Side; log: string }
  | { kind: "agent-did-not-start"; side: Side; output: string; exitCode?: number; model?: string }
  | { kind: "bad-policy"; side: Side; problems: Problem[] }
  | { kind: "hosts-denied"; side: Side; hosts: string[] }
  | { kind: "operator-cap"; cap: "pull" | "repository" | "day"; usd: number }
  /** Benchgate or the operator's set-up failed: the registry, a fetch, a worker, a model that is not allowed. */
  | { kind: "fault"; message: string };

export type Reason = GateReason | AssessReason;

export interface CostEstimate {
  trials: number;
  tokens?: number;
  usd?: number;
}

/** `base` and `head` are shares; `change`, `interval` and `tolerance` are in points. */
export interface PassRate {
  base: number;
  head: number;
  change: number;
  interval: Interval;
  tolerance: number;
}

/** Where an undecided assessment stands. */
export interface Outlook {
  passRate?: PassRate;
  trace?: Finding["trace"];
  /** What a harmless PR is expected to take in all. */
  estimate: CostEstimate;
  /** False when the budget is too small to resolve the tolerance. */
  withinBudget: boolean;
}

export type Counts = Record<"passed" | "failed" | "error", number>;

export interface TaskFigures {
  name: string;
  category?: string;
  base: Counts;
  head: Counts;
  movement: "broken" | "worse" | "better" | "unchanged" | "error";
  /** The first thing that differed from base's recording. */
  difference?: string;
}

/** The conclusion about one target. The first reason is the one that decided. */
export interface Finding {
  verdict: VerdictKind;
  reasons: Reason[];
  passRate?: PassRate;
  /** Worst first. */
  tasks: TaskFigures[];
  categories: { name: string; tasks: number; base: number; head: number }[];
  scorecard: ScorecardRow[];
  errors: Record<Side, number>;
  /** The change in points after each round, for drawing the evidence as it closed in. */
  trace: { trials: number; change: number; interval: Interval }[];
  method: { design: "sequential" | "fixed"; falseBlockRate: number };
}

export interface Tally {
  trials: { run: number; stored: number; errors: number };
  spend: Spend;
  judgeSpend?: Spend;
  /** What replay did not have to pay for. */
  saved?: Spend;
}

/** The one value that every output is made from. */
export interface Verdict extends Tally {
  verdict: VerdictKind;
  /** Worst first, and never empty. The only target of a policy with no `targets` is named `default`. */
  targets: (Finding & { name: string })[];
}

export const DEFAULT_TARGET = "default";
