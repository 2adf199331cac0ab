export interface Interval {
  low: number;
  high: number;
}

export type Unit = "share" | "tokens" | "usd" | "seconds" | "count";

/** One figure on two sides. The gate, `experiment` and `scorecard` all produce these. */
export interface ScorecardRow {
  /** Such as `pass-rate` or `tokens-p95`. */
  metric: string;
  unit: Unit;
  base: number;
  head: number;
  /** Head less base, in the row's unit. */
  change: number;
  /** The change as a share of base; absent where base is 0. */
  relative?: number;
  /** 95% interval of `change`. */
  interval?: Interval;
  pValue?: number;
  /** Present where p is under 0.05; `strong` where it is under 0.001. */
  mark?: { favourable: boolean; strong: boolean };
}
