/** What a test can read from a running provider, and change in it. */
import type { Balance } from "./balance.ts";
import type { BilledUsage } from "./conversation.ts";

export type ProviderTotals = BilledUsage & {
  /** Requests that the script answered. */
  requests: number;
  /** Requests that got an error status. */
  refused: number;
  bytes: number;
};

/** Which requests a fault affects. */
export interface FaultSchedule {
  /** Requests that are answered before the fault starts. Default: none. */
  after?: number;
  /** Requests that fail. Default: all, until the fault is cleared by a call with no argument. */
  times?: number;
}

export interface ScheduledOutage extends FaultSchedule {
  /** 429 comes with `retry-after`. */
  status: number;
  retryAfterS?: number;
}

export interface ProviderControls {
  totals(): ProviderTotals;
  /** Why each invalid request was rejected. A correct client leaves this empty. */
  rejections(): string[];
  fail(outage?: ScheduledOutage): void;
  /** Turns requests for the flex tier away with 429, at no charge. Only those requests count. */
  refuseFlex(schedule?: FaultSchedule): void;
  /** Cuts the connection halfway through streamed answers, which are billed in full. Only streams count. */
  dropStreams(schedule?: FaultSchedule): void;
  /** With no argument, the credit has no limit, as at the start. */
  setBalance(balance?: Balance): void;
  /** The name that answers give as their model. With no argument, it is the name that was asked for. */
  setModelVersion(version?: string): void;
  /** Accepts only this key. It is another account, with its own signatures, stored responses and prompt cache. */
  useKey(key: string): void;
  /** Advances the clock of caches and WebSockets. Nothing else moves it, so a slow machine bills like a fast one. */
  advance(ms: number): void;
}

/** Returns a function that counts one request, and says whether the fault affects it. No schedule means no fault. */
export function faultCounter(schedule?: FaultSchedule): () => boolean {
  const { after = 0, times = schedule ? Number.POSITIVE_INFINITY : 0 } = schedule ?? {};
  let seen = 0;
  return () => ++seen > after && seen <= after + times;
}
