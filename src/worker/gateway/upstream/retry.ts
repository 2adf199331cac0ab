/**
 * Retries, and whose fault a failure is. That is learnt by trying: a failure is the request's only if a control is
 * answered and the request then fails again. While the control fails too, the provider is down and is waited for.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Backoff } from "../../../domain/backoff.ts";
import { createBackoffTable } from "../../../domain/backoff.ts";
import type { Outage } from "../../../domain/trial.ts";
import type { ServedModel } from "../settings.ts";
import { type UpstreamAttempt, unstreamed } from "./attempt.ts";
import { describeFailure, type Failure, isOverload, isTransient } from "./failures.ts";
import { createOutages } from "./outages.ts";

type ControlResult = { failure?: Failure; answeredBefore?: boolean };

export interface RetryOptions {
  model: ServedModel;
  send(): Promise<UpstreamAttempt>;
  /** Without this, the request is its own control. */
  sendControl?(): Promise<ControlResult>;
  /** Whether the request has been answered before. It matters only if the request is its own control. */
  answeredBefore?: boolean;
  /** Whether a failure is already known to be the request's. */
  isRequestsFault?(failure: Failure): boolean;
  /** Once it is aborted, no further attempt starts. */
  signal: AbortSignal;
  /** Told of a wait, and of the time that the attempt before it wasted. Returns a function to call when the wait ends. */
  onWait?(wastedMs: number): () => void;
}

export interface FinalAttempt extends UpstreamAttempt {
  /** Why the provider is to blame for `failure`. */
  fault?: string;
  /** Whether a control failed at any time. */
  sawOutage: boolean;
}

/** Repeats a request until it is answered, has begun to stream or is found to be at fault, or the provider is. */
export type Retry = (options: RetryOptions) => Promise<FinalAttempt>;

const PAYMENT_REQUIRED = 402;
/** OpenAI's guide to flex processing names these: Request Timeout and Resource Unavailable. */
const NO_CAPACITY = [408, 429];
const NEVER_SENT: Failure = { status: 429, message: "it has asked all workers to wait", body: "" };
/** Most transient failures end sooner than this, so no control is paid for before it. Rate limits last a minute. */
const BRIEF_MS = 5000;
const RATE_LIMIT_MS = 60_000;
/**
 * A transient failure is the request's only after this long, and after this many answered controls in between. Lower
 * values would save time and tokens, and would more often blame an agent for a provider that fails now and then.
 */
const PERSISTENT_MS = 30_000;
const CONTROLS_FOR_TRANSIENT = 3;
/** The wait doubles from try to try. Its cap bounds how long a provider's recovery can go unnoticed. */
const BACKOFF = { firstMs: 250, mostMs: 8000 };

export interface Retrier {
  retry: Retry;
  /** The models that calls are waiting for. */
  outages(): Outage[];
  /** The pauses that providers have asked of this worker. */
  backoff(): Backoff;
  /** Makes this worker keep the pauses that were asked of other workers too. */
  hold(backoff: Backoff): void;
}

/** `retryMs` is how long an outage is waited out. */
export function createRetrier(retryMs: number): Retrier {
  const outages = createOutages(retryMs);
  // Only this worker's own pauses are reported, or each trip to the server and back would make a pause longer.
  const [ownPauses, allPauses] = [createBackoffTable(), createBackoffTable()];
  const persistentMs = Math.min(retryMs, PERSISTENT_MS);

  function backOff(model: ServedModel, failure: Failure, tries: number, untilMs: number): number {
    const usualMs = Math.min(BACKOFF.firstMs * 2 ** tries, BACKOFF.mostMs) * (1 + Math.random() / 2);
    const waitMs = Math.max(0, Math.min(untilMs - Date.now(), failure.retryAfterMs || usualMs));
    if (isOverload(failure))
      for (const pauses of [ownPauses, allPauses]) pauses.add({ [pauseKeyOf(model)]: Math.ceil(waitMs) });
    return waitMs;
  }

  async function retry(options: RetryOptions): Promise<FinalAttempt> {
    const { model, signal } = options;
    let last: FinalAttempt = { ...unstreamed({}, 0, NEVER_SENT), sawOutage: false };
    // Since when the model has been failing, and since when this request has been failing while no control did.
    let [failingSince, aloneSince] = [Infinity, Infinity];
    let [waitMs, answeredControls] = [0, 0];
    for (let tries = 0; ; tries++) {
      waitMs = Math.max(waitMs, allPauses.remaining()[pauseKeyOf(model)] ?? 0);
      if (waitMs > 0 || tries > 0) {
        const resume = options.onWait?.(last.durationMs);
        await sleep(waitMs, undefined, { signal }).catch(() => {});
        resume?.();
        if (signal.aborted) return last;
      }
      last = { ...(await options.send()), sawOutage: last.sawOutage };
      const { failure } = last;
      if (!failure && tries > 0) outages.end(model.name);
      if (!failure || last.events.length > 0 || signal.aborted || options.isRequestsFault?.(failure)) return last;

      // The request is at fault if it has gone on failing while enough controls were answered.
      const now = Date.now();
      const transient = isTransient(failure);
      const hasControls =
        !isProvidersAlone(model, failure) && answeredControls >= (transient ? CONTROLS_FOR_TRANSIENT : 1);
      const persistentAt = aloneSince + (transient ? persistentMs : 0);
      if (hasControls && now >= persistentAt) {
        outages.end(model.name);
        return last;
      }

      // It is simply sent again if no more controls are needed, or while the failure may still be a brief one.
      failingSince = Math.min(failingSince, outages.note(model.name, describeFailure(model, failure)));
      aloneSince = Math.min(aloneSince, now);
      const briefUntil = failingSince + Math.min(retryMs, failure.status === 429 ? RATE_LIMIT_MS : BRIEF_MS);
      if (hasControls || (transient && now < briefUntil && !isProvidersAlone(model, failure))) {
        waitMs = backOff(model, failure, tries, hasControls ? persistentAt : briefUntil);
        continue;
      }

      const control = await controlResult(options, failure);
      if (!control.failure) {
        outages.end(model.name);
        answeredControls++;
        waitMs = transient ? backOff(model, failure, tries, aloneSince + persistentMs) : 0;
        continue;
      }

      // The control failed too, so the provider is at fault. It is waited for if that can help.
      [last.sawOutage, answeredControls, aloneSince] = [true, 0, Infinity];
      if (Date.now() >= failingSince + retryMs || !mayPass(control.failure, control.answeredBefore))
        return { ...last, fault: describeFailure(model, control.failure) };
      waitMs = backOff(model, failure, tries, failingSince + retryMs);
    }
  }

  return {
    retry: (options: RetryOptions) => outages.listDuring(options.model.name, retry(options)),
    outages: outages.list,
    backoff: ownPauses.remaining,
    hold: allPauses.add,
  };
}

async function controlResult(
  { model, sendControl, answeredBefore, onWait }: RetryOptions,
  failure: Failure,
): Promise<ControlResult> {
  if (!sendControl || isProvidersAlone(model, failure)) return { failure, answeredBefore };
  const resume = onWait?.(0);
  return sendControl().finally(resume);
}

/**
 * Whether a failure needs no control. The account's balance is never a request's fault, however much it asks for. Nor
 * is a flex tier's lack of capacity, which can turn one request away while it takes another.
 */
function isProvidersAlone({ serviceTier }: ServedModel, { status }: Failure): boolean {
  return status === PAYMENT_REQUIRED || (serviceTier !== undefined && NO_CAPACITY.includes(status));
}

/** A tier that is full does not hold up the provider's other calls. */
function pauseKeyOf({ provider, serviceTier }: ServedModel): string {
  return serviceTier ? `${provider.name} ${serviceTier}` : provider.name;
}

/** Whether waiting could help. It does not with a wrong key or model, but a spent budget can be raised. */
function mayPass(failure: Failure, answeredBefore = false): boolean {
  return isTransient(failure) || failure.status === PAYMENT_REQUIRED || (answeredBefore && failure.status === 400);
}
