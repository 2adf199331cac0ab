import type { Fault } from "../../domain/trial.ts";
import { messageOf } from "../../util/errors.ts";
import { SandboxError, UnmetNeed } from "../sandbox/sandbox.ts";

/** Makes a trial an error. Only Benchgate's own steps throw it, never because of what an agent printed, returned or left behind. */
export class FaultError extends Error {
  readonly kind: Fault["kind"];

  constructor(kind: Fault["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

export function faultOf(error: unknown): Fault {
  const message = messageOf(error);
  if (error instanceof FaultError) return { kind: error.kind, message };
  if (error instanceof UnmetNeed) return { kind: "unmet-need", message };
  return { kind: error instanceof SandboxError ? "sandbox" : "worker", message };
}
