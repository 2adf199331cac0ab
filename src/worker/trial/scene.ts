/** A task made ready for one attempt. Benchgate's own tasks and Harbor's differ only behind this. */
import type { JobContext, TrialSpec } from "../../domain/job.ts";
import type { Transcript } from "../../domain/transcript.ts";
import type { Packages } from "../proxy/proxy.ts";
import type { Ran, Sandbox, SandboxInstance, SandboxPlan } from "../sandbox/sandbox.ts";
import type { Cache } from "./cache.ts";
import type { Harbor } from "./harbor/harbor.ts";
import type { Copies } from "./workspace/copies.ts";

/** What a runner has for every trial. */
export interface TrialResources {
  sandbox: Sandbox;
  packages: Packages;
  /** Where package managers are kept, with those of builds. */
  cacheDir: string;
  cache: Cache;
  copies: Copies;
  harbor: Harbor;
}

export type TaskRun = Pick<TrialSpec, "repository" | "task" | "limits">;

export interface Verification {
  passed: boolean;
  score?: number;
  output: string;
}

/** What a verifier is told of an attempt, besides its files. */
export interface AgentOutput {
  transcript: Transcript;
  reply: Buffer;
}

export interface TaskEnvironment {
  /** Where the agent runs. */
  cell: SandboxInstance;
  cwd: string;
  /** The task's own variables. */
  env: Record<string, string>;
  /** Has the agent do the task. Each call of `act` is one conversation. */
  play(act: (prompts: string[], timeoutS: number) => Promise<Ran>): Promise<Ran>;
  /** Has a folder of the task, such as `solution`, do it instead. */
  solve(overlay: string): Promise<Ran>;
  /** Call it once the agent has ended. */
  changes(): Promise<{ diff: string; firstEditMs?: number }>;
  verify(account: AgentOutput): Promise<Verification>;
  close(): Promise<void>;
}

/** `folder` is the unpacked task, and `visitor` is what the agent brings along. */
export type OpenTaskEnvironment = (
  workshop: TrialResources,
  exercise: TaskRun,
  folder: string,
  visitor: Pick<SandboxPlan, "mounts" | "gatewaySocket">,
  context: JobContext,
) => Promise<TaskEnvironment>;
