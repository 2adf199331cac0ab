/** A trial's calls to providers, retried with the agent's clock stopped. */
import { forward, type ModelCall } from "../call.ts";
import type { Clock } from "../clock.ts";
import type { Json } from "../json.ts";
import type { Failure, OnEvent, UpstreamAttempt } from "./attempt.ts";
import type { Blame } from "./blame.ts";
import { isOverload } from "./failures.ts";
import type { Payer } from "./payer.ts";
import type { Persisted, Providers } from "./providers.ts";

export interface Live {
  /** An answer is read to its end even if the agent hangs up, since it is paid for. */
  send(call: ModelCall, body: Json, mayGoOn: (generated: number) => boolean): Promise<LiveAttempt>;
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

export interface LiveAttempt extends Persisted {
  /** The gateway broke it off. */
  cutOff: boolean;
  /** The agent had left before anybody was blamed for `failure`. */
  abandoned: boolean;
  /** The agent hung up, and the answer came only later. */
  late: boolean;
  firstTokenMs: number;
  headers: Record<string, string>;
}

/** A silence that took less than this share of a trial is not why its time ran out. */
const NOTABLE_SILENCE = 0.1;
/** An agent may hang up once it has the text, a moment before the answer ends. */
const LAST_EVENTS_MS = 250;
const TOO_SLOW: Failure = { status: 0, message: "it took longer than the agent waits", body: "" };

export function createLive({ providers, payer, blame, clock, ended, graceOver }: LiveParts): Live {
  async function send(call: ModelCall, body: Json, mayGoOn: (generated: number) => boolean): Promise<LiveAttempt> {
    ended.throwIfAborted();
    const cut = new AbortController();
    const signal = AbortSignal.any([cut.signal, graceOver]);
    const wanted = AbortSignal.any([call.outlet.hungUp, ended]);
    const stream = relay(call, mayGoOn, cut);
    const excuses = createExcuses(clock);
    let headers: Record<string, string> = {};
    const onHeaders = (latest: Record<string, string>): void => {
      headers = latest;
      call.outlet.setHeaders(latest);
    };
    const once = async (): Promise<UpstreamAttempt> => {
      const [outbound, onEvent] = [{ ...call, body, onHeaders }, stream.begin()];
      const overSocket = await call.link?.send(outbound, call.body, signal, onEvent);
      return overSocket ?? providers.once(outbound, signal, onEvent);
    };

    const errand = { target: call.target, send: () => payer(call, once), wanted, onWait: excuses.pause };
    const result = await providers.persist({ ...errand, ...blame.judging(call) });
    const { failure, fault, sawOutage, events } = result;
    const waitedMs = stream.waitedMs();
    const late = waitedMs !== undefined && result.durationMs > waitedMs + LAST_EVENTS_MS;
    const firstTokenMs = stream.firstTokenMs();
    const sent = { ...result, cutOff: signal.aborted, abandoned: wanted.aborted, late, firstTokenMs, headers };
    const request = { ...call, body: call.expanded };
    const trouble = failure && { request, failure, sawOutage, waitedMs };
    if (!trouble && late) blame.suspect({ request, failure: TOO_SLOW, how: "slow", waitedMs });
    else if (!trouble) blame.answered(call);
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
  call: ModelCall,
  mayGoOn: (generated: number) => boolean,
  cut: AbortController,
): { begin(): OnEvent; firstTokenMs(): number; silentMs(): number; waitedMs(): number | undefined } {
  let startedAt = performance.now();
  let heardAt = startedAt;
  let firstTokenAt: number | undefined;
  let leftAt: number | undefined;
  call.outlet.hungUp.addEventListener("abort", () => {
    leftAt = performance.now();
  });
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
    waitedMs: () => leftAt && leftAt - startedAt,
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
