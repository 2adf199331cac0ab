/** Verifies a task with no agent, to prove the task itself. */
import { lstatSync } from "node:fs";
import type { JobContext } from "../../domain/job.ts";
import type { Transcript } from "../../domain/transcript.ts";
import type { Fault, Outcome } from "../../domain/trial.ts";
import type { Mount } from "../sandbox/sandbox.ts";
import { quote } from "../sandbox/shell.ts";
import { describeEnding } from "./endings.ts";
import { FaultError, faultOf } from "./fault.ts";
import { unpackedTask } from "./inputs.ts";
import { heldToThreshold, openScene, silentTranscript } from "./marking.ts";
import type { Exercise, Scene, Workshop } from "./scene.ts";
import { readInside } from "./tree.ts";

const MAX_TRANSCRIPT_BYTES = 16 * 1024 * 1024;

export interface TaskCheck extends Exercise {
  /** A folder of the task, such as `solution`, to lay over the workspace. Without one the task is untouched. */
  overlay?: string;
}

export interface CheckResult {
  outcome: Outcome;
  fault?: Fault;
  score?: number;
  output: string;
}

/** A rubric is not graded, so a check spends nothing. Rejects only when it is aborted. */
export async function checkTask(workshop: Workshop, check: TaskCheck, context: JobContext): Promise<CheckResult> {
  const { task } = check;
  try {
    const overlay = await overlayOf(workshop, check, context);
    const scene = await openScene(workshop, check, { mounts: overlay ? [overlay] : [] }, context);
    try {
      if (overlay) await apply(check, scene, scene.cell.pathOf(overlay), context.signal);
      await scene.changes();
      const verified = await scene.verify((overlay && transcriptIn(overlay.host)) ?? silentTranscript(task));
      const { passed, ...rest } = task.spec.rubric ? verified : heldToThreshold(task.spec, verified);
      return { outcome: passed ? "passed" : "failed", ...rest };
    } finally {
      await scene.close();
    }
  } catch (error) {
    context.signal.throwIfAborted();
    return { outcome: "error", fault: faultOf(error), output: "" };
  }
}

async function overlayOf(
  workshop: Workshop,
  { task, overlay }: TaskCheck,
  context: JobContext,
): Promise<Mount | undefined> {
  if (overlay === undefined) return undefined;
  const host = `${await unpackedTask(workshop, task.digest, context)}/${overlay}`;
  if (lstatSync(host, { throwIfNoEntry: false })?.isDirectory()) return { host, at: "/solution" };
  throw new FaultError("setup", `${task.name} has no folder ${overlay}/.`);
}

/** An overlay that cannot be applied proves nothing, so it is an error and no failure. */
async function apply(
  { task, overlay }: TaskCheck,
  { cell, cwd, env }: Scene,
  folder: string,
  signal: AbortSignal,
): Promise<void> {
  const from = quote(folder);
  const others = "-mindepth 1 -maxdepth 1 ! -name solve.sh ! -name transcript.json";
  const copy = `find ${from} ${others} -exec sh -c 'cp -RPf -- "$@" .' sh {} + || exit`;
  const solve = `if [ -x ${from}/solve.sh ]; then ${from}/solve.sh; elif [ -f ${from}/solve.sh ]; then bash ${from}/solve.sh; fi`;
  const ran = await cell.run({ script: `${copy}\n${solve}`, cwd, env, timeoutS: task.spec.timeout, signal });
  if (ran.exitCode !== 0)
    throw new FaultError("setup", `${task.name}/${overlay}/solve.sh ${describeEnding(ran)}:\n${ran.output}`);
}

function transcriptIn(overlay: string): Transcript | undefined {
  const bytes = readInside(overlay, "transcript.json", MAX_TRANSCRIPT_BYTES);
  return bytes && JSON.parse(new TextDecoder().decode(bytes));
}
