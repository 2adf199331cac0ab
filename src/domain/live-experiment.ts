import type { ScorecardRow } from "./scorecard.ts";

export const CHECKPOINTS = ["10m", "commit"] as const;
export type Checkpoint = (typeof CHECKPOINTS)[number];

/** All that one user's events say. */
export interface LiveUser {
  /** One value a turn. */
  tokens: number[];
  toolCalls: number[];
  /** One value for each turn that made an edit. */
  firstEditSeconds: number[];
  /** Characters, summed over the user's turns. */
  survival: Record<Checkpoint, { written: number; survived: number }>;
}

export interface LiveVariant {
  name: string;
  /** Its part of the split, in any unit. Absent where the events do not say. */
  share?: number;
  users: LiveUser[];
}

/** A live experiment, as read from its event files. */
export interface LiveExperiment {
  name?: string;
  variants: LiveVariant[];
  leftOut: {
    /** Users with events in more than one variant, who therefore speak for none. */
    users: number;
    /** Events whose id had been seen already. */
    repeats: number;
  };
}

export interface LiveResult {
  experiment?: string;
  control: string;
  variants: {
    name: string;
    users: number;
    turns: number;
    /** The users that the split would give it. */
    expectedUsers: number;
    /** Against the control, whose own is empty. */
    scorecard: ScorecardRow[];
    /** Metrics for which it or the control has too few users. */
    unmeasured: string[];
  }[];
  /** Whether the numbers of users are too far from the split to be chance. */
  split: { stated: boolean; pValue: number; mismatch: boolean };
  leftOut: LiveExperiment["leftOut"];
}
