/** Verifies a task with no agent, to prove the task itself. */
import { describeEnding } from "../../domain/ending.ts";
import type { JobContext } from "../../domain/job.ts";
import type { Transcript } from "../../domain/transcript.ts";
import type { Fault, Outcome } from "../../domain/trial.ts";
import type { Ran } from "../sandbox/sandbox.ts";
import { FaultError, faultOf } from "./fault.ts";
import { unpackedTask } from "./inputs.ts";
import type { TaskRun, TrialResources } from "./scene.ts";
import { heldToThreshold, openScene, silentTranscript } from "./verify/marking.ts";
import { readInside } from "./workspace/tree.ts";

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
export async function checkTask(workshop: TrialResources, check: TaskCheck, context: JobContext): Promise<CheckResult> {
  const { task, overlay } = check;
  try {
    const folder = await unpackedTask(workshop, task.digest, context);
    const scene = await openScene(workshop, check, { mounts: [] }, context);
    try {
      const ran = overlay === undefined ? undefined : await scene.solve(overlay);
      // An overlay that cannot be applied proves nothing, so it is an error and no failure.
      if (ran && ran.exitCode !== 0)
        throw new FaultError("setup", `The ${overlay} of ${task.name} ${describeEnding(ran)}:\n${ran.output}`);
      await scene.changes();
      const transcript = (ran && transcriptIn(`${folder}/${overlay}`)) ?? silentTranscript(task);
      const verified = await scene.verify({ transcript, reply: replyOf(transcript, ran) });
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

/** An attempt's reply is the `answer` of its last turn or, if it has none, what its `solve.sh` printed. */
function replyOf({ steps }: Transcript, ran: Ran | undefined): Buffer {
  const last = steps.at(-1);
  return last?.source === "agent" && last.message ? Buffer.from(last.message) : (ran?.reply ?? Buffer.alloc(0));
}

function transcriptIn(overlay: string): Transcript | undefined {
  const bytes = readInside(overlay, "transcript.json", MAX_TRANSCRIPT_BYTES);
  return bytes && JSON.parse(new TextDecoder().decode(bytes));
}
