/** A trial's calls to providers, retried with the agent's clock stopped. */
import { type Call, forward } from "../call.ts";
import type { Clock } from "../clock.ts";
import type { Json } from "../json.ts";
import type { Attempt, OnEvent } from "./attempt.ts";
import type { Blame } from "./blame.ts";
import { isOverload } from "./failures.ts";
import type { Payer } from "./payer.ts";
import type { Persisted, Providers } from "./providers.ts";

export interface Live {
  /** An answer is read to its end even if the agent hangs up, since it is paid for. */
  send(call: Call, body: Json, mayGoOn: (generated: number) => boolean): Promise<Sent>;
}

export interface LiveParts {
  providers: Providers;
  payer: Payer;
  blame: Blame;
  clock: Clock;
  /** No attempt starts after this. */
  ended: AbortSignal;
  /** Cuts off the attempts that are running. */
  graceOver: AbortSignal;
}

export interface Sent extends Persisted {
  /** The gateway broke it off. */
  cutOff: boolean;
  /** The agent had left before anybody was blamed for `failure`. */
  abandoned: boolean;
  firstTokenMs: number;
}

/** A silence that took less than this share of a trial is not why its time ran out. */
const NOTABLE_SILENCE = 0.1;

export function createLive({ providers, payer, blame, clock, ended, graceOver }: LiveParts): Live {
  async function send(call: Call, body: Json, mayGoOn: (generated: number) => boolean): Promise<Sent> {
    ended.throwIfAborted();
    const cut = new AbortController();
    const signal = AbortSignal.any([cut.signal, graceOver]);
    const wanted = AbortSignal.any([call.outlet.hungUp, ended]);
    const stream = relay(call, mayGoOn, cut);
    const excuses = createExcuses(clock);
    const once = async (): Promise<Attempt> => {
      const [outbound, onEvent] = [{ ...call, body }, stream.begin()];
      const overSocket = await call.link?.send(outbound, call.body, signal, onEvent);
      return overSocket ?? providers.once(outbound, signal, onEvent);
    };

    const errand = { target: call.target, send: () => payer(call, once), wanted, onWait: excuses.pause };
    const result = await providers.persist({ ...errand, ...blame.judging(call) });
    const { failure, fault, sawOutage, events } = result;
    const sent = { ...result, cutOff: signal.aborted, abandoned: wanted.aborted, firstTokenMs: stream.firstTokenMs() };
    const trouble = failure && { request: { ...call, body: call.expanded }, failure, sawOutage };
    if (!trouble) blame.answered(call);
    else if (fault) return sent;
    else if (sent.cutOff) {
      const isSilent = !cut.signal.aborted && stream.silentMs() > NOTABLE_SILENCE * 1000 * clock.elapsedS();
      if (isSilent || sawOutage) blame.suspect({ ...trouble, how: "silent" });
    } else if (events.length > 0 || sent.abandoned)
      blame.suspect({ ...trouble, how: events.length > 0 ? "dropped" : "left" });
    else {
      blame.convict(call, trouble.failure);
      // Otherwise an agent could buy time with a request that it knows to fail.
      if (!sawOutage && !isOverload(trouble.failure)) sent.durationMs += excuses.takeBack();
    }
    return sent;
  }

  return { send };
}

/** Passes events on to the agent, and times the latest attempt. */
function relay(
  call: Call,
  mayGoOn: (generated: number) => boolean,
  cut: AbortController,
): { begin(): OnEvent; firstTokenMs(): number; silentMs(): number } {
  let startedAt = performance.now();
  let heardAt = startedAt;
  let firstTokenAt: number | undefined;
  return {
    begin() {
      startedAt = performance.now();
      heardAt = startedAt;
      return (event, generated) => {
        heardAt = performance.now();
        if (generated > 0) firstTokenAt ??= heardAt;
        if (mayGoOn(generated)) forward(call, event);
        else cut.abort();
      };
    },
    firstTokenMs: () => (firstTokenAt ?? performance.now()) - startedAt,
    silentMs: () => performance.now() - heardAt,
  };
}

/** The time that one call's failed attempts, controls and backoff were taken off the agent's clock. */
function createExcuses(clock: Clock): { pause(wastedMs: number): () => void; takeBack(): number } {
  let excusedMs = 0;
  return {
    pause(wastedMs) {
      const since = Date.now();
      const resume = clock.pause();
      clock.jump(-wastedMs);
      return () => {
        excusedMs += wastedMs + Date.now() - since;
        resume();
      };
    },
    takeBack() {
      clock.jump(excusedMs);
      return excusedMs;
    },
  };
}
