/** A trial's calls to providers: retried with the agent's clock stopped, and blamed on whoever caused a failure. */

import { type Call, forward } from "../call.ts";
import type { Clock } from "../clock.ts";
import type { Json } from "../json.ts";
import type { Attempt, Failure, OnEvent } from "./attempt.ts";
import { isOverload, isTurnedDown, type Providers } from "./providers.ts";

export interface Live {
  /** Offers `bodies` in turn. An answer is read to its end even if the agent hangs up, since it is paid for. */
  send(call: Call, bodies: Json[], mayGoOn: (generated: number) => boolean): Promise<Sent>;
  /** Starts no further attempt, and after a grace cuts off those that are running. */
  end(): void;
  /** Once all calls have settled: why the provider is to blame for one that the agent never got an answer to. */
  lastFault(): Promise<string | undefined>;
}

export interface Sent extends Attempt {
  /** The gateway broke it off, so the provider will not say what it cost. */
  cutOff: boolean;
  /** Set where the provider is to blame for `failure`. */
  fault?: string;
  firstTokenMs: number;
  /** The agent's time that went on this call, less what it shared with others. */
  waitMs: number;
}

const GRACE_MS = 5000;

export function createLive(providers: Providers, clock: Clock): Live {
  const ended = new AbortController();
  const cuts = new Set<AbortController>();
  const beginWaiting = createWaiting(clock);
  /** Rejections that were found to be the agent's. Finding that out costs tokens, so it is done once for each. */
  const convicted = new Set<string>();
  /** The latest failure that no answer has followed. An agent may give up while the gateway still retries. */
  let trouble: [Call, Failure] | undefined;

  async function blame(call: Call, failure: Failure): Promise<string | undefined> {
    const kind = `${call.target.name} ${call.protocol.path("", false)} ${failure.status}`;
    if (convicted.has(kind)) return undefined;
    const fault = await providers.blame(call, failure);
    if (!fault && [403, 404, 405, 501].includes(failure.status)) convicted.add(kind);
    return fault;
  }

  async function send(call: Call, bodies: Json[], mayGoOn: (generated: number) => boolean): Promise<Sent> {
    ended.signal.throwIfAborted();
    const cut = new AbortController();
    const wanted = AbortSignal.any([call.outlet.hungUp, ended.signal]);
    const stream = relay(call, mayGoOn, cut);
    const excuses = createExcuses(clock);
    const stopWaiting = beginWaiting();
    const once = (): Promise<Attempt> => offer(providers, call, bodies, cut.signal, stream.begin());
    const onWait = (failure: Failure, wastedMs: number): (() => void) => {
      trouble = [call, failure];
      return excuses.pause(wastedMs);
    };

    cuts.add(cut);
    const result = await providers.retrying(call.target, once, { wanted, onWait });
    cuts.delete(cut);
    const cutOff = cut.signal.aborted;
    const failure = result.failure && cutOff ? { ...result.failure, brokeOff: false } : result.failure;
    const sent = { ...result, cutOff, firstTokenMs: stream.firstTokenMs() };
    trouble = failure && [call, failure];
    let fault: string | undefined;
    // A stream that broke is the agent's to send again, and is a fault only if nothing is answered after it.
    if (failure && result.events.length === 0 && !wanted.aborted) {
      trouble = undefined;
      fault = await blame(call, failure).finally(clock.pause());
    }
    // Otherwise an agent could buy time with a request that it knows to fail.
    if (failure && !fault && !isOverload(failure)) excuses.takeBack();
    return { ...sent, fault, waitMs: stopWaiting() };
  }

  return {
    send,
    end() {
      ended.abort();
      for (const cut of cuts) setTimeout(() => cut.abort(), GRACE_MS).unref();
    },
    lastFault: async () => trouble && (await blame(...trouble)),
  };
}

/** Passes events on to the agent, and times the first token of the latest attempt. */
function relay(
  call: Call,
  mayGoOn: (generated: number) => boolean,
  cut: AbortController,
): { begin(): OnEvent; firstTokenMs(): number } {
  let startedAt = performance.now();
  let firstTokenAt: number | undefined;
  return {
    begin() {
      startedAt = performance.now();
      return (event, generated) => {
        if (generated > 0) firstTokenAt ??= performance.now();
        if (mayGoOn(generated)) forward(call, event);
        else cut.abort();
      };
    },
    firstTokenMs: () => (firstTokenAt ?? performance.now()) - startedAt,
  };
}

/** The time that one call's failed attempts and backoff were taken off the agent's clock. */
function createExcuses(clock: Clock): { pause(wastedMs: number): () => void; takeBack(): void } {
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
    takeBack: () => clock.jump(excusedMs),
  };
}

/** Shares out the time in which any call was open, so that calls which overlapped do not count it twice in replay. */
function createWaiting(clock: Clock): () => () => number {
  let open = 0;
  let sinceS = 0;
  return () => {
    if (open++ === 0) sinceS = clock.elapsedS();
    return () => {
      open--;
      const fromS = sinceS;
      sinceS = clock.elapsedS();
      return Math.max(0, sinceS - fromS) * 1000;
    };
  };
}

async function offer(
  providers: Providers,
  call: Call,
  bodies: Json[],
  signal: AbortSignal,
  onEvent: OnEvent,
): Promise<Attempt> {
  const [body = call.body, ...others] = bodies;
  const outbound = { ...call, body };
  const result =
    (await call.link?.send(outbound, call.body, signal, onEvent)) ?? (await providers.once(outbound, signal, onEvent));
  const rejected = result.failure && result.events.length === 0 && isTurnedDown(result.failure);
  return rejected && others.length > 0 ? offer(providers, call, others, signal, onEvent) : result;
}
