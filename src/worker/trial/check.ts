/** Runs a task's verifier with no agent, to prove that the task passes with its solution and fails without it. */
import { describeEnding } from "../../domain/ending.ts";
import type { JobContext } from "../../domain/job.ts";
import type { Transcript } from "../../domain/transcript.ts";
import type { Fault, Outcome } from "../../domain/trial.ts";
import type { Ran } from "../sandbox/sandbox.ts";
import { cachedTask } from "./cache.ts";
import { FaultError, faultOf } from "./fault.ts";
import type { TaskRun, TrialResources } from "./scene.ts";
import { environmentOpenerFor } from "./trial.ts";
import { applyThreshold, promptsOnlyTranscript } from "./verify/verifier.ts";
import { readInside } from "./workspace/tree.ts";

/** Far more than a transcript that a person writes. It only bounds what is read into memory. */
const MAX_TRANSCRIPT_BYTES = 16 * 1024 * 1024;

export interface TaskCheck extends TaskRun {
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
export async function checkTask(
  resources: TrialResources,
  check: TaskCheck,
  context: JobContext,
): Promise<CheckResult> {
  const { task, overlay } = check;
  try {
    const folder = await cachedTask(resources.cache, task.digest, context);
    const environment = await environmentOpenerFor(task)(resources, check, folder, { mounts: [] }, context);
    try {
      const ran = overlay === undefined ? undefined : await environment.solve(overlay);
      // An overlay that cannot be applied proves nothing, so it is an error, not a failure.
      if (ran && ran.exitCode !== 0)
        throw new FaultError("setup", `The ${overlay} of ${task.name} ${describeEnding(ran)}:\n${ran.output}`);
      // As in a trial, this also makes the workspace usable again, whatever the overlay's script did to it.
      await environment.changes();
      const transcript = (ran && transcriptIn(`${folder}/${overlay}`)) ?? promptsOnlyTranscript(task);
      const verified = await environment.verify({ transcript, reply: replyOf(transcript, ran) });
      const { passed, ...rest } = task.spec.rubric ? verified : applyThreshold(task.spec, verified);
      return { outcome: passed ? "passed" : "failed", ...rest };
    } finally {
      await environment.close();
    }
  } catch (error) {
    context.signal.throwIfAborted();
    return { outcome: "error", fault: faultOf(error), output: "" };
  }
}

/** An overlay's reply is the `answer` of its last turn or, if it has none, what its `solve.sh` printed. */
function replyOf({ steps }: Transcript, ran: Ran | undefined): Buffer {
  const last = steps.at(-1);
  return last?.source === "agent" && last.message ? Buffer.from(last.message) : (ran?.reply ?? Buffer.alloc(0));
}

function transcriptIn(overlay: string): Transcript | undefined {
  const bytes = readInside(overlay, "transcript.json", MAX_TRANSCRIPT_BYTES);
  return bytes && JSON.parse(new TextDecoder().decode(bytes));
}
