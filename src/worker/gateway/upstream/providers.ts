/**
 * Retries, and whose fault a failure is. A request can be built to make a provider fail, so a failure that a request
 * could cause is the provider's only if a small request of the gateway's own fails too.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Protocol } from "../protocols/protocol.ts";
import { NATIVE } from "../protocols/routes.ts";
import type { GatewaySettings, Target } from "../settings.ts";
import { type Attempt, attempt, type Failure, failed, type OnEvent, type Outbound } from "./attempt.ts";

export interface Providers {
  once(outbound: Outbound, signal: AbortSignal, onEvent?: OnEvent): Promise<Attempt>;
  /** Repeats `send` until it is answered, rejected, has begun to stream, or patience or `wanted` ends. */
  retrying(target: Target, send: () => Promise<Attempt>, waiter: Waiter): Promise<Attempt>;
  /** Why the provider is to blame for a failure, or nothing where the request is. */
  blame(outbound: Outbound, failure: Failure): Promise<string | undefined>;
  /** A small request, in the first protocol that the model does not turn down. */
  probe(target: Target, first?: Protocol): Promise<[Attempt, Protocol]>;
  close(): Promise<void>;
}

export interface Waiter {
  wanted: AbortSignal;
  /** Told of a wait, and of the time that the attempt before it wasted. Gives a function to call when the wait ends. */
  onWait?(failure: Failure, wastedMs: number): () => void;
}

export type OnBackoff = (provider: string, untilMs: number) => void;

const HELD: Failure = { status: 429, message: "it has asked all workers to wait", body: "" };
const PROBE_MS = 20_000;
const DOWN_FOR_MS = 60_000;
/** Troubles of the operator's account that some providers report as a bad request. */
const ACCOUNT = /credit balance|usage limits|billing|API.key|location is not supported/i;

export async function connectProviders(
  settings: GatewaySettings,
  holds: Map<string, number>,
  onBackoff?: OnBackoff,
): Promise<Providers> {
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  const [direct, proxied] = [new Agent(), new EnvHttpProxyAgent()];
  /** Once patience has run out, later calls get one attempt, so an outage does not cost it for every trial. */
  const downUntil = new Map<string, number>();

  const once: Providers["once"] = (outbound, signal, onEvent) =>
    attempt(outbound.target.provider.url.startsWith("https:") ? proxied : direct, outbound, signal, onEvent);

  async function retrying(target: Target, send: () => Promise<Attempt>, waiter: Waiter): Promise<Attempt> {
    const { name } = target.provider;
    let last = failed(HELD);
    let [waitMs, wastedMs, firstFailedAt] = [0, 0, 0];
    for (let tries = 0; ; tries++) {
      waitMs = Math.max(waitMs, (holds.get(name) ?? 0) - Date.now());
      if (waitMs > 0 && !(await wait(waiter, waitMs, last.failure ?? HELD, wastedMs))) return last;
      const startedAt = Date.now();
      const { failure, ...result } = await send();
      if (!failure) downUntil.delete(target.name);
      if (!failure || result.events.length > 0 || !mayPass(failure)) return { ...result, failure };
      last = { ...result, failure };
      wastedMs = Date.now() - startedAt;
      firstFailedAt ||= Date.now();
      // Rate limits are counted by the minute, so they get longer.
      const leftMs = firstFailedAt + settings.retryMs * (failure.status === 429 ? 2 : 1) - Date.now();
      if (leftMs <= 0 || Date.now() < (downUntil.get(target.name) ?? 0)) return last;
      waitMs = Math.min(leftMs, failure.retryAfterMs || Math.min(250 * 2 ** tries, 8000) * (1 + Math.random() / 2));
      if (isOverload(failure)) {
        const untilMs = Math.ceil(Date.now() + waitMs);
        holdUntil(holds, name, untilMs);
        onBackoff?.(name, untilMs);
      }
    }
  }

  async function probe(target: Target, first?: Protocol): Promise<[Attempt, Protocol]> {
    const tried: [Attempt, Protocol][] = [];
    for (const protocol of new Set([
      ...(first?.work === "generates" ? [first] : []),
      ...NATIVE[target.provider.dialect],
    ])) {
      const body = protocol.question?.("Answer in one word.", "Say OK.", 64) ?? {};
      const result = await once({ target, protocol, body, stream: false, headers: {} }, AbortSignal.timeout(PROBE_MS));
      if (!result.failure || !isTurnedDown(result.failure)) return [result, protocol];
      tried.push([result, protocol]);
    }
    return tried[0] as [Attempt, Protocol];
  }

  async function blame({ target, protocol }: Outbound, failure: Failure): Promise<string | undefined> {
    if (isMalformed(failure)) return undefined;
    const proof = isOverload(failure) || failure.brokeOff ? failure : (await probe(target, protocol))[0].failure;
    if (!proof || isMalformed(proof)) return undefined;
    if (Date.now() >= (downUntil.get(target.name) ?? 0)) downUntil.set(target.name, Date.now() + DOWN_FOR_MS);
    return describeFailure(target, proof);
  }

  return {
    once,
    retrying,
    blame,
    probe,
    close: async () => void (await Promise.all([direct.destroy(), proxied.destroy()])),
  };
}

export function holdUntil(holds: Map<string, number>, provider: string, untilMs: number): void {
  holds.set(provider, Math.max(untilMs, holds.get(provider) ?? 0));
}

export function describeFailure({ name, provider }: Target, { message }: Failure): string {
  return `${name} did not answer at ${provider.url}: ${message}`;
}

/** Whether the host lacks the protocol, or the model does not speak it. */
export function isTurnedDown({ status }: Failure): boolean {
  return [400, 403, 404, 405, 501].includes(status);
}

/** A request that is over a whole minute's quota gets a 429 however long it waits. */
function isMalformed({ status, message }: Failure): boolean {
  if (status === 429) return /request too large/i.test(message);
  return [400, 413, 422].includes(status) && !ACCOUNT.test(message);
}

export function isOverload(failure: Failure): boolean {
  return [429, 503, 529].includes(failure.status) && !isMalformed(failure);
}

function mayPass(failure: Failure): boolean {
  const { status, body } = failure;
  if (isMalformed(failure) || body.includes("insufficient_quota")) return false;
  return [0, 408, 409, 429].includes(status) || (status >= 500 && status !== 501);
}

async function wait({ wanted, onWait }: Waiter, ms: number, failure: Failure, wastedMs: number): Promise<boolean> {
  const resume = onWait?.(failure, wastedMs);
  const lasted = await sleep(ms, true, { signal: wanted }).catch(() => false);
  resume?.();
  return lasted;
}
