/**
 * Which trials get the money under a ceiling. It does no input or output, and keeps these true:
 *
 * - Nothing is reserved that is not free under every ceiling.
 * - A trial starts, or gets more, only if that leaves enough for the older ones to finish, by their likely cost. So
 *   when money runs short the youngest wait, and the oldest finish.
 * - Among the trials that may get more, the call that has waited longest comes first, so that no agent gives up.
 * - The oldest trial waits only for trials that hold money and can use it, so the waits form no circle.
 * - The last dollars go to one call at a time, which is the only call that may cost more than was reserved for it.
 */
import type { Grant, ReservationRequest } from "../domain/job-protocol.ts";
import { sumOf } from "../stats/numbers.ts";
import type { Account } from "../store/schema.ts";
import { isUnder, ROUNDING_USD, type Room } from "../store/spend.ts";

/** Trials may keep this share of what is unspent between their calls. The rest stays free for calls that need more. */
const SPARE_SHARE = 0.5;
/** How many calls a trial reserves for in advance. With three, the answer to one request has two calls' time to come. */
const CALLS_AHEAD = 3;

export interface OpenTrial {
  job: string;
  account: Account;
  isRunning: boolean;
  /** False for a job that an earlier version recorded, which can get no more than it has. */
  canAsk: boolean;
  spentUsd: number;
  /** Reserved, and not yet spent. */
  heldUsd: number;
  likelyRestUsd: number;
  /** What it asks for now, with the room under each of its ceilings, and how long its call has waited. */
  asks?: { request: ReservationRequest; rooms: Room[]; waitedMs: number };
}

export interface Allocation {
  /** By job. A trial that asked and is not here has to wait. */
  grants: Map<string, Grant>;
  /** Jobs that lose their reservation. They are still queued, and the worker that they need may be the one that waits. */
  reclaimed: string[];
}

/** What each of `count` trials may hold that no call needs yet. */
export function spareShareUsd(unspentUsd: number, count: number): number {
  return (SPARE_SHARE * Math.max(0, unspentUsd)) / count;
}

/** Whether a new trial is likely to finish along with those that are open. The last dollars go to one at a time. */
export function admits(open: readonly OpenTrial[], account: Account, rooms: Room[], likelyUsd: number): boolean {
  return rooms.every(({ ceiling, unspent }) => {
    const others = open.filter((other) => isUnder(ceiling, account, other.account));
    return others.length === 0 || likelyRestOf(others) + likelyUsd <= unspent + ROUNDING_USD;
  });
}

/** `open` has the oldest first. */
export function allocate(open: readonly OpenTrial[]): Allocation {
  const allocation: Allocation = { grants: new Map(), reclaimed: [] };
  /** What has been added to each trial's reservation here, and what is kept free for each call that has to wait. */
  const [added, kept] = [new Map<OpenTrial, number>(), new Map<OpenTrial, number>()];
  const holds = (trial: OpenTrial): boolean => trial.heldUsd + (added.get(trial) ?? 0) > ROUNDING_USD;

  function decide(trial: OpenTrial, { keepUsd, nextUsd, call }: ReservationRequest, rooms: Room[]): Grant | undefined {
    const views = rooms.map(({ ceiling, unspent, free }) => {
      const all = open.filter((other) => isUnder(ceiling, trial.account, other.account));
      const older = all.slice(0, all.indexOf(trial));
      const freeUsd = (): number => free - sumOf(all, (other) => (added.get(other) ?? 0) + (kept.get(other) ?? 0));
      return { all, older, unspent, freeUsd, isPromised: likelyRestOf(older) >= unspent };
    });
    const freeUsd = (): number => Math.max(0, Math.min(...views.map((view) => view.freeUsd())));
    const shareUsd = Math.min(...views.map(({ unspent, all }) => spareShareUsd(unspent, all.length)));
    const isPromised = views.some((view) => view.isPromised);
    // Less than one call's worth would be of no use to the trial.
    const spareUsd = isPromised || nextUsd > shareUsd ? 0 : Math.min(shareUsd, CALLS_AHEAD * nextUsd);
    const hasUsd = Math.max(keepUsd, trial.spentUsd);
    const neededUsd = Math.max(0, (call?.totalUsd ?? 0) - hasUsd);

    function grant(wantedUsd: number): Grant {
      const moreUsd = Math.min(Math.max(0, wantedUsd), freeUsd());
      added.set(trial, moreUsd);
      return { allowanceUsd: hasUsd + moreUsd, spareUsd };
    }

    if (!call) return grant(trial.spentUsd + spareUsd - hasUsd);
    if (views.some(({ unspent }) => call.leastUsd > unspent)) return { ...grant(0), isRefused: true };
    const short = views.filter((view) => view.isPromised || neededUsd > view.freeUsd());
    if (short.length === 0) return grant(neededUsd + spareUsd);

    const isAwaited = (other: OpenTrial, older: OpenTrial[]): boolean =>
      other.isRunning && (holds(other) || older.includes(other));
    if (short.some(({ all, older }) => all.some((other) => isAwaited(other, older)))) {
      if (!isPromised) kept.set(trial, neededUsd);
      return undefined;
    }
    // No other trial can free any money, so this one gets what there is.
    const rivals = new Set(views.flatMap(({ all }) => all));
    for (const rival of rivals) kept.delete(rival);
    for (const queued of [...rivals].filter((other) => !other.isRunning && other.canAsk && holds(other))) {
      added.set(queued, -queued.heldUsd);
      allocation.reclaimed.push(queued.job);
    }
    return grant(neededUsd);
  }

  const waitOf = ({ asks }: OpenTrial): number => (asks?.request.call ? asks.waitedMs : -1);
  for (const trial of open.toSorted((a, b) => waitOf(b) - waitOf(a))) {
    const grant = trial.asks && decide(trial, trial.asks.request, trial.asks.rooms);
    if (grant) allocation.grants.set(trial.job, grant);
  }
  return allocation;
}

function likelyRestOf(trials: readonly OpenTrial[]): number {
  return sumOf(trials, (trial) => trial.likelyRestUsd);
}
