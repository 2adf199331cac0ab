/** A trial's only way to a model. It holds the keys, and measures from the wire, where an agent cannot forge figures. */
import type { Limits } from "../../domain/limits.ts";
import type { Access } from "../../domain/model-access.ts";
import type { Transcript } from "../../domain/transcript.ts";
import type { Fault, Measures, Replayed, Spend } from "../../domain/trial.ts";
import { estimatedUsage, loadPricer, type Pricer } from "./prices.ts";
import { NATIVE } from "./protocols/routes.ts";
import { openSession } from "./session.ts";
import { type GatewaySettings, type Target, targetOf } from "./settings.ts";
import type { Attempt } from "./upstream/attempt.ts";
import {
  connectProviders,
  describeFailure,
  holdUntil,
  isTurnedDown,
  type OnBackoff,
  type Providers,
} from "./upstream/providers.ts";

export interface Gateway {
  /** Rejects, naming the variable to set, when a model's provider has no key. */
  open(options: SessionOptions): Promise<Session>;
  /** One question, such as a judge's. Outages are retried; it rejects with the cause when no answer can be had. */
  ask(model: string, question: Question, signal?: AbortSignal): Promise<{ text: string; paid: Spend }>;
  /** Spends a few tokens to see that `model` answers, and gives its version. Rejects with the cause. */
  probe(model: string): Promise<string>;
  /** Sends nothing to `provider` before `untilMs`, because another worker was told to back off. */
  holdUntil(provider: string, untilMs: number): void;
  close(): Promise<void>;
}

export interface Question {
  system: string;
  prompt: string;
}

export interface SessionOptions {
  model?: string;
  access: Access;
  limits: Pick<Limits, "tokens" | "usd"> & Partial<Pick<Limits, "startSeconds">>;
  allowanceUsd: number;
  mask: string[];
  replay?: { recording: Uint8Array; calls?: number };
  /** The unix socket to listen on. Without one, the session listens on a free loopback port. */
  socketPath?: string;
  /** Paths that differ from trial to trial, each under a name that does not, so that replay can translate them. */
  places?: Record<string, string>;
  /** Told after each live call what the trial has paid so far. */
  spent?(total: Spend): void;
}

/** Why the agent must be ended: its time or tokens ran out, or the report will hold a fault. */
export type Stop = "timeout" | "tokens" | "fault";

export interface Session {
  /** Where it listens on loopback. Absent with `socketPath`. */
  url?: string;
  /** The variables that send an agent's SDKs to `baseUrl`, the address at which the agent reaches this session. */
  environment(baseUrl: string): Record<string, string>;
  /** Starts the agent's clock, which stands still during backoff and jumps ahead by what a replayed call had taken. */
  startClock(timeoutS: number): void;
  /** What the agent's clock showed at a time given as `Date.now()`; by default, now. */
  elapsedS(atMs?: number): number;
  /** Resolves at most once, and never rejects. */
  stopped: Promise<Stop>;
  /** Call it once the agent has ended, and before the verifier starts. */
  close(): Promise<SessionReport>;
}

export interface SessionReport {
  measures: Omit<Measures, "durationS" | "firstEditS">;
  paid: Spend;
  modelVersion?: string;
  fault?: Fault;
  replayed?: Replayed;
  /** Requests that the gateway or the provider turned down, each with why: the likely cause of a failed trial. */
  refusals: string[];
  /** This and `recording` are absent when the agent called no model. */
  transcript?: Transcript;
  recording?: Uint8Array;
}

interface Reach {
  providers: Providers;
  price: Pricer;
}

/** Room for a reasoning model's thoughts, and within what every chat model allows. */
const ANSWER_TOKENS = 8192;

/** `onBackoff` is told when a provider is overloaded, so that other workers can hold too. */
export function createGateway(settings: GatewaySettings, { onBackoff }: { onBackoff?: OnBackoff } = {}): Gateway {
  const holds = new Map<string, number>();
  let loading: Promise<Reach> | undefined;
  const load = async (): Promise<Reach> => ({
    providers: await connectProviders(settings, holds, onBackoff),
    price: await loadPricer(settings),
  });
  const reach = (): Promise<Reach> => {
    loading ??= load();
    return loading;
  };
  return {
    async open(options) {
      const models = [...(options.model ? [options.model] : []), ...options.access.models];
      const targets = models.map((model) => targetOf(settings, model));
      return openSession(options, targets.length > 0 ? { targets, ...(await reach()) } : undefined);
    },
    ask: async (model, question, signal) => ask(await reach(), targetOf(settings, model), question, signal),
    async probe(model) {
      const target = targetOf(settings, model);
      const [{ reply, failure }, protocol] = await (await reach()).providers.probe(target);
      if (failure) throw new Error(describeFailure(target, failure));
      return protocol.answer(reply).version || target.model;
    },
    holdUntil: (provider, untilMs) => holdUntil(holds, provider, untilMs),
    close: async () => (await loading)?.providers.close(),
  };
}

async function ask(
  { providers, price }: Reach,
  target: Target,
  { system, prompt }: Question,
  signal = new AbortController().signal,
): Promise<{ text: string; paid: Spend }> {
  const causes: string[] = [];
  for (const protocol of NATIVE[target.provider.dialect].filter(({ work }) => work === "generates")) {
    const body = protocol.question?.(system, prompt, ANSWER_TOKENS) ?? {};
    const send = (): Promise<Attempt> => providers.once({ target, protocol, body, stream: false, headers: {} }, signal);
    const { reply, failure } = await providers.retrying(target, send, { wanted: signal });
    signal.throwIfAborted();
    if (!failure) {
      const answer = protocol.answer(reply);
      const usage = answer.usage ?? estimatedUsage(system.length + prompt.length, answer.text.length);
      const { tokens, usd } = price(target, usage, answer);
      return { text: answer.text, paid: { tokens, usd } };
    }
    causes.push(describeFailure(target, failure));
    if (!isTurnedDown(failure)) break;
  }
  throw new Error(causes[0]);
}
