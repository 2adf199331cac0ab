/** What a trial and a check of the task itself have in common. */
import type { JobContext } from "../../../domain/job.ts";
import type { Task, TaskSpec } from "../../../domain/task.ts";
import type { Transcript } from "../../../domain/transcript.ts";
import type { SandboxPlan } from "../../sandbox/sandbox.ts";
import { openHarborScene } from "../harbor/scene.ts";
import { unpackedTask } from "../inputs.ts";
import type { TaskEnvironment, TaskRun, TrialResources, Verification } from "../scene.ts";
import { openWorkspaceScene } from "../workspace-scene.ts";

const DEFAULT_RUBRIC_THRESHOLD = 0.5;

export async function openScene(
  workshop: TrialResources,
  exercise: TaskRun,
  visitor: Pick<SandboxPlan, "mounts" | "gatewaySocket">,
  context: JobContext,
): Promise<TaskEnvironment> {
  const folder = await unpackedTask(workshop, exercise.task.digest, context);
  const open = exercise.task.spec.harbor ? openHarborScene : openWorkspaceScene;
  return open(workshop, exercise, folder, visitor, context);
}

/** What a verifier reads of an agent that called no model. */
export function silentTranscript({ name, spec }: Task): Transcript {
  return {
    schema_version: "ATIF-v1.8",
    session_id: name,
    agent: { name: "agent", version: "unknown" },
    steps: spec.prompts.map((message, index) => ({ step_id: index + 1, source: "user", message })),
  };
}

/** A missing score fails, and is no error: the agent's code runs under the verifier and can keep it from writing one. */
export function heldToThreshold(
  { threshold, rubric }: Pick<TaskSpec, "threshold" | "rubric">,
  verified: Verification,
): Verification {
  const least = threshold ?? (rubric ? DEFAULT_RUBRIC_THRESHOLD : undefined);
  const { passed, score, output } = verified;
  if (!passed || least === undefined || (score !== undefined && score >= least)) return verified;
  const why = score === undefined ? "The verifier wrote no score" : `The score of ${score} is too low`;
  return { passed: false, score, output: `${output}\n[${why}: the threshold is ${least}.]\n`.trimStart() };
}
