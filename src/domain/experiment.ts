/** An offline experiment: a control and its variants, run on one suite. */
import type { Subject } from "./policy/agent.ts";
import type { Interval, ScorecardRow } from "./scorecard.ts";
import type { Fault, Spend } from "./trial.ts";

export const CONTROL = "control";

export interface Arm {
  name: string;
  commit: string;
  subject: Subject;
  /** The suites that its commit's own policy names. They are kept out of its build, as the exam's are. */
  suites?: string[];
  /** Its place among arms that differ only in reasoning effort. `rank` rises with the effort. */
  effort?: { series: string; level: string; rank: number };
}

export interface ArmFigures extends Pick<Arm, "name" | "effort"> {
  trials: number;
  errors: number;
  /** Over the tasks that every arm has tried. Absent where there is none. */
  standing?: { passRate: number; tokens?: number; usd?: number; frontier: boolean };
  /** Against the control, with p-values and intervals corrected for the number of variants. */
  scorecard: ScorecardRow[];
}

/** The lowest effort of a series that no higher one is shown to beat. */
export interface Plateau {
  series: string;
  arm: string;
  level: string;
  /** The best that a higher effort did: its change in pass rate, as shares. Absent where `level` is the highest. */
  beyond?: { level: string; change: number; interval?: Interval; moreTokens?: number };
}

export interface ExperimentFigures {
  /** The control first. */
  arms: ArmFigures[];
  plateaus: Plateau[];
  /** How many tasks every arm has tried. */
  tasks: number;
}

export interface Experiment extends ExperimentFigures {
  repeats: number;
  trials: { planned: number; graded: number; run: number };
  /** Of all runs of this experiment. */
  spend: Spend;
  /** Why some planned trials are missing. */
  stopped?: { by: "usd" | "trials" | "minutes" | "interruption" } | { by: "errors"; fault?: Fault };
}
