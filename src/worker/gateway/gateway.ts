/** A trial's only way to a model. It holds the keys, and measures from the wire, where an agent cannot forge figures. */

import type { Backoff } from "../../domain/backoff.ts";
import { createBackoffTable } from "../../domain/backoff.ts";
import type { Limits } from "../../domain/policy/limits.ts";
import type { ModelAccess } from "../../domain/policy/model-access.ts";
import type { Transcript } from "../../domain/transcript.ts";
import type { Fault, Measures, ModelVersion, Outage, Replayed, Spend } from "../../domain/trial.ts";
import { type Asked, type Asking, ask, mostUsdOf, probe, type Question, type Upstream } from "./ask.ts";
import { loadPricer } from "./prices.ts";
import { openSession } from "./session.ts";
import { type GatewaySettings, targetOf } from "./settings.ts";
import { createOutages } from "./upstream/outages.ts";
import { connectProviders } from "./upstream/providers.ts";

/** Whatever names a model rejects, with the variable to set, when that model's provider has no key. */
export interface Gateway {
  open(options: SessionOptions): Promise<GatewaySession>;
  /** One question, such as a judge's. An outage is waited out. */
  ask(model: string, question: Question, asking: Asking): Promise<Asked>;
  /** The most that one request for this question can cost. */
  mostUsdOf(model: string, question: Question): Promise<number>;
  /** Spends a few tokens to learn which version of `model` answers at `endpoint`. Rejects with the cause. */
  probe(model: string, endpoint?: string, asking?: Asking): Promise<string>;
  /** The models that calls are waiting for. */
  outages(): Outage[];
  /** Sends nothing to `provider` before `untilMs`, because another worker was told to back off. */
  /** The pauses that providers have asked of this worker. */
  backoff(): Backoff;
  /** Keeps the pauses that were asked of other workers too. */
  hold(backoff: Backoff): void;
  close(): Promise<void>;
}

export interface SessionOptions {
  model?: string;
  access: ModelAccess;
  limits: Pick<Limits, "tokens" | "usd"> & Partial<Pick<Limits, "startSeconds">>;
  allowanceUsd: number;
  mask: string[];
  replay?: { recording: Uint8Array; calls?: number };
  /** Reads a recording of base's, from which a control is made when a call fails. */
  control?(): Promise<Uint8Array>;
  /** Aborted when nobody wants the trial any more, which ends a wait for a provider. */
  signal?: AbortSignal;
  /** The unix socket to listen on. Without one, the session listens on a free loopback port. */
  socketPath?: string;
  /** Paths that differ from trial to trial, each under a name that does not, so that replay can translate them. */
  places?: Record<string, string>;
  /** Told after each live call what the trial has paid so far. */
  spent?(total: Spend): void;
}

/** Why the agent must be ended: its time or tokens ran out, or the report will hold a fault. */
export type Stop = "timeout" | "tokens" | "fault";

export interface GatewaySession {
  /** Where it listens on loopback. Absent with `socketPath`. */
  url?: string;
  /** The variables that send an agent's SDKs to `baseUrl`, the address at which the agent reaches this session. */
  environment(baseUrl: string): Record<string, string>;
  /** Starts the agent's clock, which stands still during backoff. */
  startClock(timeoutS: number): void;
  /** What the agent's clock showed at a time given as `Date.now()`; by default, now. */
  elapsedS(atMs?: number): number;
  /** Resolves at most once, and never rejects. */
  stopped: Promise<Stop>;
  /** Call it once the agent has ended, and before the verifier starts. It waits out an outage that the agent did not. */
  close(): Promise<SessionReport>;
}

export interface SessionReport {
  measures: Omit<Measures, "durationS" | "firstEditS">;
  paid: Spend;
  modelVersion?: string;
  versions: ModelVersion[];
  fault?: Fault;
  replayed?: Replayed;
  unanswered?: boolean;
  /** Requests that the gateway or the provider turned down, each with why: the likely cause of a failed trial. */
  refusals: string[];
  /** This and `recording` are absent when the agent called no model. */
  transcript?: Transcript;
  recording?: Uint8Array;
}

export function createGateway(settings: GatewaySettings): Gateway {
  // Only its own pauses are reported, or each trip to the server and back would make a pause longer.
  const pauses = { own: createBackoffTable(), all: createBackoffTable() };
  const outages = createOutages(settings.retryMs);
  let loading: Promise<Upstream> | undefined;
  const load = async (): Promise<Upstream> => ({
    providers: await connectProviders(settings, pauses, outages),
    price: await loadPricer(settings),
  });
  const reach = (): Promise<Upstream> => {
    loading ??= load();
    return loading;
  };
  return {
    async open(options) {
      const models = [...(options.model ? [options.model] : []), ...options.access.models];
      const targets = models.map((model) => targetOf(settings, model));
      return openSession(options, targets.length > 0 ? { targets, ...(await reach()) } : undefined);
    },
    ask: async (model, question, asking) => ask(await reach(), targetOf(settings, model), question, asking),
    mostUsdOf: async (model, question) => mostUsdOf((await reach()).price, targetOf(settings, model), question),
    async probe(model, endpoint, asking = { signal: new AbortController().signal }) {
      const asked = await probe(await reach(), targetOf(settings, model), endpoint, asking);
      if ("version" in asked) return asked.version.version;
      throw new Error("fault" in asked ? asked.fault.message : asked.refused);
    },
    outages: outages.list,
    backoff: pauses.own.remaining,
    hold: pauses.all.add,
    close: async () => (await loading)?.providers.close(),
  };
}
