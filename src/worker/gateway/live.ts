/** A trial's calls to providers: retried with the agent's clock stopped, and blamed on whoever caused a failure. */
import type { Attempt, Failure, OnEvent } from "./attempt.ts";
import { type Call, forward } from "./call.ts";
import type { Clock } from "./clock.ts";
import type { Json } from "./json.ts";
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
}

const GRACE_MS = 5000;

export function createLive(providers: Providers, clock: Clock): Live {
  const running = new Set<{ wanted: AbortController; cut: AbortController }>();
  /** The latest failure that no answer has followed. An agent may give up while the gateway still retries. */
  let trouble: [Call, Failure] | undefined;

  async function send(call: Call, bodies: Json[], mayGoOn: (generated: number) => boolean): Promise<Sent> {
    const control = { wanted: new AbortController(), cut: new AbortController() };
    call.outlet.hungUp.addEventListener("abort", () => control.wanted.abort());
    running.add(control);
    let startedAt = 0;
    let firstTokenMs: number | undefined;
    let excusedMs = 0;

    const onEvent: OnEvent = (event, generated) => {
      if (generated > 0) firstTokenMs ??= performance.now() - startedAt;
      if (mayGoOn(generated)) forward(call, event);
      else control.cut.abort();
    };
    const onWait = (failure: Failure, wastedMs: number): (() => void) => {
      trouble = [call, failure];
      const since = Date.now();
      const resume = clock.pause();
      clock.jump(-wastedMs);
      return () => {
        excusedMs += wastedMs + Date.now() - since;
        resume();
      };
    };
    const once = async (): Promise<Attempt> => {
      startedAt = performance.now();
      return await offer(providers, call, bodies, control.cut.signal, onEvent);
    };

    const result = await providers.retrying(call.target, once, { wanted: control.wanted.signal, onWait });
    running.delete(control);
    const sent = {
      ...result,
      cutOff: control.cut.signal.aborted,
      firstTokenMs: firstTokenMs ?? performance.now() - startedAt,
    };
    trouble = result.failure && [call, result.failure];
    if (!result.failure) return sent;
    // A stream that broke is the agent's to send again, and is a fault only if nothing is answered after it.
    const isFinal = result.events.length === 0 && !control.wanted.signal.aborted;
    const fault = isFinal ? await providers.blame(call, result.failure) : undefined;
    if (isFinal) trouble = undefined;
    // Otherwise an agent could buy time with a request that it knows to fail.
    if (!fault && !isOverload(result.failure)) clock.jump(excusedMs);
    return { ...sent, fault };
  }

  async function lastFault(): Promise<string | undefined> {
    return trouble && (await providers.blame(...trouble));
  }

  return {
    send,
    end() {
      for (const { wanted, cut } of running) {
        wanted.abort();
        setTimeout(() => cut.abort(), GRACE_MS).unref();
      }
    },
    lastFault,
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
