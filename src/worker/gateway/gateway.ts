/** A trial's only way to a model. It holds the keys, and measures from the wire, where an agent cannot forge figures. */
import type { Limits } from "../../domain/limits.ts";
import type { Access } from "../../domain/model-access.ts";
import type { Transcript } from "../../domain/transcript.ts";
import type { Fault, Measures, Replayed, Spend } from "../../domain/trial.ts";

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
  limits: Pick<Limits, "tokens" | "usd">;
  allowanceUsd: number;
  mask: string[];
  replay?: { recording: Uint8Array; calls?: number };
  /** The unix socket to listen on. Without one, the session listens on a free loopback port. */
  socketPath?: string;
  /** Paths that differ from trial to trial, each under a name that does not, so that replay can translate them. */
  places?: Record<string, string>;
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
