/**
 * A trial's reservation, as its worker keeps it. The trial asks the server for more after each call, so that the next
 * one seldom waits, and gives back what it may not keep between calls.
 *
 * The worker never counts on more than the server has reserved: it lowers its own figure before it gives money back,
 * and raises it only by the answer to its latest request.
 */
import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import type { CallCost, Reservation, TrialSpec } from "../domain/job.ts";
import type { Grant, ReservationRequest } from "../domain/job-protocol.ts";
import type { Spend } from "../domain/trial.ts";
import { sumOf } from "../stats/numbers.ts";
import { ROUNDING_USD } from "../store/spend.ts";
import { unlessAborted } from "../util/abort.ts";

/** An absent server is asked as often as it gets heartbeats. */
const ASK_AGAIN_MS = 1000;

interface ReservationOptions {
  allowanceUsd: number;
  spent(): Spend;
  ask(request: ReservationRequest): Promise<Grant | undefined>;
  /** Aborted when the job has ended. */
  ended: AbortSignal;
}

/** A trial that was funded in full asks too if it lost its reservation while it was queued. */
export function asksForMoney({ funding, allowanceUsd }: TrialSpec): boolean {
  return funding !== undefined && (!funding.isFull || allowanceUsd < funding.mostUsd);
}

export function createReservation({ allowanceUsd, spent, ask, ended }: ReservationOptions): Reservation {
  const running = new Set<CallCost>();
  const inTurn = new PQueue({ concurrency: 1 });
  let waiting: { call: CallCost; since: number; resolve(): void } | undefined;
  let [heldUsd, spareUsd, nextUsd, sequence] = [allowanceUsd, Infinity, 0, 0];
  let hasRunOut = false;

  const inUseUsd = (): number => spent().usd + sumOf([...running], ({ mostUsd }) => mostUsd);
  const totalWith = ({ mostUsd, limitUsd }: CallCost): number => Math.min(limitUsd, inUseUsd() + mostUsd);

  async function report(): Promise<void> {
    const own = ++sequence;
    const call = waiting && {
      leastUsd: waiting.call.leastUsd,
      totalUsd: totalWith(waiting.call),
      waitedMs: Date.now() - waiting.since,
    };
    // A trial that waits holds nothing back, or two could each hold what the other needs.
    heldUsd = Math.min(heldUsd, inUseUsd() + (call ? 0 : spareUsd));
    const grant = await ask({ sequence: own, spent: spent(), keepUsd: heldUsd, nextUsd, call }).catch(() =>
      sleep(ASK_AGAIN_MS, undefined, { signal: ended }).catch(() => undefined),
    );
    if (own !== sequence || ended.aborted) return;
    if (!grant) return void report();
    [heldUsd, spareUsd] = [grant.allowanceUsd, grant.spareUsd];
    if (call && waiting) {
      if (grant.isRefused) hasRunOut = true;
      else running.add(waiting.call);
      waiting.resolve();
      waiting = undefined;
    }
    // What may be kept shrinks a little with every call of every trial, so only a large excess is given back at once.
    if (heldUsd > inUseUsd() + 2 * spareUsd + ROUNDING_USD) void report();
  }

  async function start(call: CallCost, signal: AbortSignal, onWait?: () => () => void): Promise<void> {
    signal.throwIfAborted();
    nextUsd = call.mostUsd;
    if (totalWith(call) <= heldUsd) return void running.add(call);
    const resume = onWait?.();
    const granted = (): Promise<void> =>
      new Promise((resolve) => {
        waiting = { call, since: Date.now(), resolve };
        void report();
      });
    try {
      await unlessAborted(signal, granted);
    } catch (error) {
      waiting = undefined;
      release(call);
      throw error;
    } finally {
      resume?.();
    }
  }

  function release(call: CallCost): void {
    running.delete(call);
    void report();
  }

  return {
    async cover(cost, signal, onWait) {
      const call = { ...cost };
      await inTurn.add(() => start(call, signal, onWait));
      return running.has(call) ? () => release(call) : undefined;
    },
    hasRunOut: () => hasRunOut,
  };
}
