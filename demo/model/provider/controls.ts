/** What a test can read from a running provider, and change in it. */
import type { Balance } from "./balance.ts";
import type { BilledUsage } from "./conversation.ts";

export type Totals = BilledUsage & {
  /** Requests that the script answered. */
  requests: number;
  /** Requests that got an error status. */
  refused: number;
  bytes: number;
};

/** Which requests a fault falls on. */
export interface Schedule {
  /** Requests that are answered before the fault starts. Default: none. */
  after?: number;
  /** Requests that fail. Default: all, until the control is called with nothing. */
  times?: number;
}

export interface ScheduledOutage extends Schedule {
  /** 429 comes with `retry-after`. */
  status: number;
  retryAfterS?: number;
}

export interface Controls {
  totals(): Totals;
  /** Why each invalid request was rejected. A correct client leaves this empty. */
  rejections(): string[];
  fail(outage?: ScheduledOutage): void;
  /** Cuts the connection halfway through streamed answers, which are billed in full. Only streams count. */
  dropStreams(schedule?: Schedule): void;
  /** With nothing, the credit has no limit, as at the start. */
  setBalance(balance?: Balance): void;
  /** The name that answers give as their model. With nothing, it is the name that was asked for. */
  setModelVersion(version?: string): void;
  /** Takes this key and no other. It is another account, with its own signatures, stored responses and prompt cache. */
  useKey(key: string): void;
  /** Moves on the clock of caches and WebSockets. It moves at no other time, so a slow machine bills the same as a fast one. */
  advance(ms: number): void;
}

/** Gives a function that counts one request, and says whether the fault falls on it. With no schedule it never does. */
export function follow(schedule?: Schedule): () => boolean {
  const { after = 0, times = schedule ? Number.POSITIVE_INFINITY : 0 } = schedule ?? {};
  let seen = 0;
  return () => ++seen > after && seen <= after + times;
}
