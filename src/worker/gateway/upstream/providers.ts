/**
 * Retries, and whose fault a failure is. That is learnt by trying: a failure is the request's only if a control is
 * answered and the request then fails again. While the control fails too, the provider is down and is waited for.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { BackoffTable } from "../../../domain/backoff.ts";
import type { GatewaySettings, ServedModel } from "../settings.ts";
import { attempt, type Failure, failed, type OnEvent, type Outbound, type UpstreamAttempt } from "./attempt.ts";
import { describeFailure, isOverload, isTransient, PAYMENT_REQUIRED } from "./failures.ts";
import type { Outages } from "./outages.ts";

export interface Providers {
  once(outbound: Outbound, signal: AbortSignal, onEvent?: OnEvent): Promise<UpstreamAttempt>;
  /** Repeats a request until it is answered, has begun to stream, is found to be at fault, or patience ends. */
  persist(errand: UpstreamRequest): Promise<Persisted>;
  close(): Promise<void>;
}

export interface UpstreamRequest {
  target: ServedModel;
  send(): Promise<UpstreamAttempt>;
  /** Sends a control, and says whether that has been answered before. Without one, `send` is the control. */
  control?(): Promise<UpstreamAttempt & { proven: boolean }>;
  /** Whether `send` has been answered before. It matters only where that is the control. */
  proven?: boolean;
  /** Whether a failure is already known to be the request's. */
  isKnown?(failure: Failure): boolean;
  wanted: AbortSignal;
  /** Told of a wait, and of the time that the attempt before it wasted. Gives a function to call when the wait ends. */
  onWait?(wastedMs: number): () => void;
}

export interface Persisted extends UpstreamAttempt {
  /** Why the provider is to blame for `failure`. */
  fault?: string;
  /** Whether a control failed at any time. */
  sawOutage: boolean;
}

const HELD: Failure = { status: 429, message: "it has asked all workers to wait", body: "" };
/** Most transient failures end sooner than this, so no control is paid for before it. Rate limits last a minute. */
const BRIEF_MS = 5000;
const RATE_LIMIT_MS = 60_000;
/** A transient failure is the request's only after this long, and after this many answered controls in between. */
const PERSISTENT_MS = 30_000;
const CONTROLS_FOR_TRANSIENT = 3;
const LONGEST_BACKOFF_MS = 8000;

export async function connectProviders(
  { retryMs }: GatewaySettings,
  pauses: Record<"own" | "all", BackoffTable>,
  outages: Outages,
): Promise<Providers> {
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  const [direct, proxied] = [new Agent(), new EnvHttpProxyAgent()];

  function backOff({ provider }: ServedModel, failure: Failure, tries: number, untilMs: number): number {
    const usualMs = Math.min(250 * 2 ** tries, LONGEST_BACKOFF_MS) * (1 + Math.random() / 2);
    const waitMs = Math.max(0, Math.min(untilMs - Date.now(), failure.retryAfterMs || usualMs));
    if (isOverload(failure))
      for (const table of Object.values(pauses)) table.add({ [provider.name]: Math.ceil(waitMs) });
    return waitMs;
  }

  async function persist(errand: UpstreamRequest): Promise<Persisted> {
    const { target, wanted } = errand;
    let last: Persisted = { ...failed(HELD), sawOutage: false };
    /** Since when the request has been failing, and since when it has while no control did. */
    let [failingSince, aloneSince] = [Infinity, Infinity];
    let [waitMs, answeredControls] = [0, 0];
    for (let tries = 0; ; tries++) {
      waitMs = Math.max(waitMs, pauses.all.remaining()[target.provider.name] ?? 0);
      if (waitMs > 0 || tries > 0) {
        const resume = errand.onWait?.(last.durationMs);
        await sleep(waitMs, undefined, { signal: wanted }).catch(() => {});
        resume?.();
        if (wanted.aborted) return last;
      }
      last = { ...(await errand.send()), sawOutage: last.sawOutage };
      const { failure } = last;
      if (!failure && tries > 0) outages.end(target.name);
      if (!failure || last.events.length > 0 || wanted.aborted || errand.isKnown?.(failure)) return last;

      const now = Date.now();
      const transient = isTransient(failure);
      const hasControls =
        failure.status !== PAYMENT_REQUIRED && answeredControls >= (transient ? CONTROLS_FOR_TRANSIENT : 1);
      const persistentAt = aloneSince + (transient ? Math.min(retryMs, PERSISTENT_MS) : 0);
      if (hasControls && now >= persistentAt) {
        outages.end(target.name);
        return last;
      }
      failingSince = Math.min(failingSince, outages.note(target.name, describeFailure(target, failure)));
      aloneSince = Math.min(aloneSince, now);
      const briefUntil = failingSince + Math.min(retryMs, failure.status === 429 ? RATE_LIMIT_MS : BRIEF_MS);
      if (hasControls || (transient && now < briefUntil)) {
        waitMs = backOff(target, failure, tries, hasControls ? persistentAt : briefUntil);
        continue;
      }

      const seen = await controlFor(errand, failure);
      if (!seen.failure) {
        outages.end(target.name);
        answeredControls++;
        waitMs = transient ? backOff(target, failure, tries, aloneSince + Math.min(retryMs, PERSISTENT_MS)) : 0;
        continue;
      }
      [last.sawOutage, answeredControls, aloneSince] = [true, 0, Infinity];
      if (Date.now() >= failingSince + retryMs || !mayEnd(seen.failure, seen.proven))
        return { ...last, fault: describeFailure(target, seen.failure) };
      waitMs = backOff(target, failure, tries, failingSince + retryMs);
    }
  }

  return {
    once: (outbound, signal, onEvent) =>
      attempt(outbound.target.provider.url.startsWith("https:") ? proxied : direct, outbound, signal, onEvent),
    persist: (errand) => outages.during(errand.target.name, persist(errand)),
    close: async () => void (await Promise.all([direct.destroy(), proxied.destroy()])),
  };
}

async function controlFor(errand: UpstreamRequest, failure: Failure): Promise<{ failure?: Failure; proven?: boolean }> {
  // The account's balance is never a request's fault, however much it asks for.
  if (!errand.control || failure.status === PAYMENT_REQUIRED) return { failure, proven: errand.proven };
  const resume = errand.onWait?.(0);
  return errand.control().finally(resume);
}

/** Whether waiting could help. It does not with a wrong key or model, but a spent budget can be raised. */
function mayEnd(failure: Failure, proven = false): boolean {
  return isTransient(failure) || failure.status === PAYMENT_REQUIRED || (proven && failure.status === 400);
}
