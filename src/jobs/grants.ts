/**
 * Answers running trials that ask for money. All open requests are settled together, by allocation.ts, in a transaction
 * that also takes what the trials have spent and given back. A grant is in the store before its worker hears of it.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Claim, Grant, JobServer, ReservationRequest } from "../domain/job-protocol.ts";
import { chargeClaim } from "../store/claims.ts";
import { setReservation } from "../store/jobs.ts";
import type { Db } from "../store/schema.ts";
import { type Room, roomUnder } from "../store/spend.ts";
import { messageOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { allocate } from "./allocation.ts";
import { openTrials } from "./open-trials.ts";

/** A request is left open this long, which is far less than a worker's connection waits. */
const OPEN_MS = 5000;
/** The pause between two settlements. It is little beside a model call, and lets a busy server take many in one. */
const PAUSE_MS = 50;
/** A request that was overtaken is assumed to arrive within this time or never. A worker gives up on one in a minute. */
const REMEMBERED_MS = 600_000;

export interface Grants extends Pick<JobServer, "reserve"> {
  /** Whether a call has been told to wait for money. */
  isAwaited(): boolean;
  close(): void;
}

interface OpenRequest {
  claim: Claim;
  request: ReservationRequest;
  /** When its call began to wait, by this machine's clock. */
  since: number;
  /** Whether the store has what it reported. */
  isRecorded: boolean;
  answer(grant?: Grant): void;
}

export function createGrants(db: Db, log: Log): Grants {
  // Both are by the claim's token.
  const open = new Map<string, OpenRequest>();
  const latest = new Map<string, { sequence: number; at: number }>();
  let isSettling = false;
  let hasFailed = false;

  async function settle(tx: Db, requests: Map<string, OpenRequest>): Promise<[OpenRequest, Grant][]> {
    for (const { claim, request, isRecorded } of requests.values()) {
      if (isRecorded) continue;
      await chargeClaim(tx, claim, request.spent);
      await setReservation(tx, claim, request.keepUsd);
    }
    const trials = await openTrials(tx);
    const now = Date.now();
    const askers = new Map<string, OpenRequest>();
    const roomsByTerms = new Map<string, Room[]>();
    for (const trial of trials) {
      const asker = requests.get(trial.token ?? "");
      if (!asker || !trial.funding) continue;
      const terms = JSON.stringify([trial.account, trial.funding.ceilings]);
      const rooms = roomsByTerms.get(terms) ?? (await roomUnder(tx, trial.account, trial.funding.ceilings));
      roomsByTerms.set(terms, rooms);
      trial.asks = { request: asker.request, rooms, waitedMs: now - asker.since };
      askers.set(trial.job, asker);
    }
    const { grants, reclaimed } = allocate(trials);
    for (const job of reclaimed) await setReservation(tx, { job }, 0);
    for (const [job, { allowanceUsd }] of grants) await setReservation(tx, { job }, allowanceUsd);
    return [...askers].flatMap(([job, asker]) => {
      const grant = grants.get(job);
      return grant ? [[asker, grant]] : [];
    });
  }

  async function settleWhileAsked(): Promise<void> {
    isSettling = true;
    for (; open.size > 0; await sleep(PAUSE_MS)) {
      const requests = new Map(open);
      try {
        const granted = await db.transaction().execute((tx) => settle(tx, requests));
        for (const request of requests.values()) request.isRecorded = true;
        for (const [request, grant] of granted) request.answer(grant);
        hasFailed = false;
      } catch (error) {
        if (!hasFailed) log.warn({ error: messageOf(error) }, "could not reserve money; trials that need more wait");
        hasFailed = true;
      }
    }
    isSettling = false;
  }

  /** Whether no later request of this claim's has come. An earlier one could give back money that is now in use. */
  function isLatest({ token }: Claim, { sequence }: ReservationRequest): boolean {
    if (sequence <= (latest.get(token)?.sequence ?? 0)) return false;
    latest.delete(token);
    latest.set(token, { sequence, at: Date.now() });
    for (const [oldest, { at }] of latest) {
      if (Date.now() - at < REMEMBERED_MS) break;
      latest.delete(oldest);
    }
    return true;
  }

  return {
    async reserve(claim, request) {
      if (!isLatest(claim, request)) return undefined;
      open.get(claim.token)?.answer();
      return new Promise((resolve) => {
        const answer = (grant?: Grant): void => {
          clearTimeout(timer);
          if (open.get(claim.token)?.request === request) open.delete(claim.token);
          resolve(grant);
        };
        const timer = setTimeout(answer, OPEN_MS);
        const since = Date.now() - (request.call?.waitedMs ?? 0);
        open.set(claim.token, { claim, request, since, isRecorded: false, answer });
        if (!isSettling) void settleWhileAsked();
      });
    },
    isAwaited: () => [...open.values()].some(({ isRecorded }) => isRecorded),
    close() {
      for (const { answer } of open.values()) answer();
    },
  };
}
