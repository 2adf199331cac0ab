/** Takes a trial's requests until it ends, and then says what they came to. */
import { messageOf } from "../../domain/problem.ts";
import type { Fault } from "../../domain/trial.ts";
import { type Answering, answer, warmUp } from "./answer.ts";
import { createBooks } from "./books.ts";
import type { Cap } from "./budget.ts";
import { callReader, type Incoming, type Outlet } from "./call.ts";
import type { Clock } from "./clock.ts";
import type { SessionOptions, SessionReport, Stop } from "./gateway.ts";
import type { Pricer } from "./prices.ts";
import { Refusal } from "./refusal.ts";
import type { Replay } from "./replay/replay.ts";
import type { Target } from "./settings.ts";
import { createLive } from "./upstream/live.ts";
import type { Providers } from "./upstream/providers.ts";

export interface Meter {
  /** Never rejects: whatever a request makes go wrong is that request's failure. */
  serve(incoming: () => Incoming | Promise<Incoming>, outlet: Outlet): Promise<void>;
  close(): Promise<SessionReport>;
}

export interface MeterParts {
  targets: Target[];
  providers: Providers;
  price: Pricer;
  clock: Clock;
  replay?: Replay;
  stop(reason: Stop): void;
}

const MAX_REQUESTS = 10_000;
const MAX_REFUSALS = 20;
const TOO_MUCH = "This trial has sent more requests, or more content, than any trial may.";
const OUT_OF_MONEY: Fault = { kind: "allowance", message: "The money left for this trial ran out." };

function limitsReached({ tokens, usd }: SessionOptions["limits"]): string {
  return `It would take this trial past a limit: limits.tokens is ${tokens} and limits.usd is ${usd}.`;
}

export function createMeter(options: SessionOptions, parts: MeterParts): Meter {
  const { targets, providers, price, clock, replay, stop } = parts;
  const books = createBooks(options, targets, price);
  const read = callReader(targets, options.access, books.history);
  const live = createLive(providers, clock);
  const serving = new Set<Promise<void>>();
  const refusals = new Set<string>();
  let requests = 0;
  /** The first cause stands, so that an agent which has run out cannot go on to raise a fault. */
  let ending: { why: string; fault?: Fault } | undefined;

  function end(cause: Cap | Fault, why = limitsReached(options.limits)): Refusal {
    ending ??=
      cause === "limit"
        ? { why }
        : { why: "Benchgate has ended this trial.", fault: cause === "allowance" ? OUT_OF_MONEY : cause };
    stop(ending.fault ? "fault" : "tokens");
    return new Refusal(402, ending.why);
  }

  function note(message: string): void {
    if (refusals.size < MAX_REFUSALS) refusals.add(message);
  }

  const trial: Answering = { books, clock, live, price, replay, end, note, hasEnded: () => ending !== undefined };

  async function handle(incoming: Incoming, outlet: Outlet): Promise<void> {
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
      live.end();
      await Promise.allSettled(serving);
      const message = ending ? undefined : await live.lastFault();
      if (message) end({ kind: "provider", message });
      return { ...(await books.close()), fault: ending?.fault, replayed: replay?.report(), refusals: [...refusals] };
    },
  };
}
