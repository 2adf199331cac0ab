/** Takes a trial's requests until it ends, and then says what they came to. */
import { setMaxListeners } from "node:events";
import type { Fault } from "../../domain/trial.ts";
import { messageOf } from "../../util/errors.ts";
import { createBooks } from "./accounting.ts";
import { type Answering, answer, warmUp } from "./answer.ts";
import type { Upstream } from "./ask.ts";
import type { Cap } from "./budget.ts";
import { type AgentRequest, callReader, type Outlet } from "./call.ts";
import type { Clock } from "./clock.ts";
import type { SessionOptions, SessionReport, Stop } from "./gateway.ts";
import { Refusal } from "./refusal.ts";
import { type Origin, type RecordedCall, readRecording } from "./replay/recording.ts";
import type { Replay } from "./replay/replay.ts";
import type { ServedModel } from "./settings.ts";
import { leastUsage } from "./upstream/bill.ts";
import { createBlame } from "./upstream/blame.ts";
import { createLive } from "./upstream/live.ts";
import { createPayer } from "./upstream/payer.ts";

export interface Meter {
  /** Never rejects: whatever a request makes go wrong is that request's failure. */
  serve(incoming: () => AgentRequest | Promise<AgentRequest>, outlet: Outlet): Promise<void>;
  close(): Promise<SessionReport>;
}

export interface MeterParts extends Upstream {
  targets: ServedModel[];
  clock: Clock;
  replay?: Replay;
  /** Where this trial's calls are made. */
  origin: Origin;
  stop(reason: Stop): void;
}

const MAX_REQUESTS = 10_000;
const MAX_REFUSALS = 20;
const TOO_MUCH = "This trial has sent more requests, or more content, than any trial may.";
/** A call that is cut off is charged in full, so one still running at the end gets this share of the trial's time. */
const GRACE = { share: 0.1, leastMs: 5000, mostMs: 60_000 };

/** With a whole allowance, the agent's own calls reach `limits.usd` first. */
function outOfMoney({ allowanceUsd, limits }: SessionOptions): Fault {
  return allowanceUsd < limits.usd
    ? { kind: "allowance", message: "The money left for this trial ran out." }
    : { kind: "provider", message: "Calls that failed or were cut off used up the money for this trial." };
}

function limitsReached({ tokens, usd }: SessionOptions["limits"]): string {
  return `It would take this trial past a limit: limits.tokens is ${tokens} and limits.usd is ${usd}.`;
}

export function createMeter(options: SessionOptions, parts: MeterParts): Meter {
  const { targets, providers, price, clock, replay, stop } = parts;
  const books = createBooks(options, targets, price);
  const read = callReader(targets, options.access, books.history);
  const { signal = new AbortController().signal } = options;
  const [ended, graceOver] = [new AbortController(), new AbortController()];
  setMaxListeners(0, ended.signal);
  const payer = createPayer(price, {
    afford(request) {
      if (books.budget.paid.usd + price(request.target, leastUsage(request)).usd > options.allowanceUsd)
        throw end("allowance");
    },
    pay(charged) {
      books.budget.pay(charged);
      options.spent?.(books.budget.paid);
    },
  });
  const blame = createBlame({ providers, payer, baseCalls: baseCallsOf(options), signal });
  const live = createLive({ providers, payer, blame, clock, ended: ended.signal, graceOver: graceOver.signal });
  const serving = new Set<Promise<void>>();
  const refusals = new Set<string>();
  let requests = 0;
  /** The first cause stands, so that an agent which has run out cannot go on to raise a fault. */
  let ending: { why: string; fault?: Fault } | undefined;

  function end(cause: Cap | Fault, why = limitsReached(options.limits)): Refusal {
    ending ??=
      cause === "limit"
        ? { why }
        : { why: "Benchgate has ended this trial.", fault: cause === "allowance" ? outOfMoney(options) : cause };
    stop(ending.fault ? "fault" : "tokens");
    return new Refusal(402, ending.why);
  }

  function note(message: string): void {
    if (refusals.size < MAX_REFUSALS) refusals.add(message);
  }

  const trial: Answering = {
    books,
    live,
    blame,
    price,
    replay,
    ended: ended.signal,
    end,
    note,
    hasEnded: () => ending !== undefined,
  };

  async function handle(incoming: AgentRequest, outlet: Outlet): Promise<void> {
    if (ending) throw end("limit");
    if (++requests > MAX_REQUESTS || books.isFull()) throw end("limit", TOO_MUCH);
    if (outlet.hungUp.aborted) return;
    const call = read(incoming, outlet);
    if (call.link && call.body.generate === false) warmUp(trial, call);
    else await answer(trial, call);
  }

  return {
    async serve(incoming, outlet) {
      try {
        const work = handle(await incoming(), outlet);
        serving.add(work);
        await work.finally(() => serving.delete(work));
      } catch (error) {
        const refusal = error instanceof Refusal ? error : new Refusal(400, messageOf(error));
        if (!outlet.hungUp.aborted) note(`The gateway refused a request. ${refusal.message}`);
        outlet.whole(refusal.status, refusal.body);
      }
    },
    async close() {
      ended.abort();
      const graceMs = signal.aborted ? 0 : Math.min(GRACE.mostMs, GRACE.share * 1000 * clock.elapsedS());
      const grace = setTimeout(() => graceOver.abort(), Math.max(GRACE.leastMs, graceMs));
      await Promise.allSettled(serving);
      clearTimeout(grace);
      // It rejects only when there is no money for a control, which has then ended the trial.
      const fault = ending ? undefined : await blame.conclude().catch(() => ending?.fault);
      if (fault) end(fault);
      const told = await books.close(replay?.origin() ?? parts.origin);
      return { ...told, fault: ending?.fault, replayed: replay?.report(), refusals: [...refusals] };
    },
  };
}

/** The recording is read when a control first needs it. Without it the gateway writes the control itself. */
function baseCallsOf({ control }: SessionOptions): () => Promise<RecordedCall[]> {
  let calls: Promise<RecordedCall[]> | undefined;
  const read = async (): Promise<RecordedCall[]> => (control ? (await readRecording(await control())).calls : []);
  return () => {
    calls ??= read().catch(() => []);
    return calls;
  };
}
