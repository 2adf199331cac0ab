import { digestOfValue } from "../../domain/digest.ts";
import { type JobContext, TRIAL_FORMAT } from "../../domain/job.ts";
import type { Mount, Ran } from "../sandbox/sandbox.ts";
import { describeEnding } from "./endings.ts";
import { FaultError } from "./fault.ts";
import { unpacked } from "./inputs.ts";
import type { Exercise, Workshop } from "./scene.ts";
import { copyTree } from "./tree.ts";

const SHOWN_CHARACTERS = 2000;

/** A workspace is at one path in set-up, trial and verifier, since tools such as venv write that path down. */
export const workspaceMount = (host: string): Mount => ({ host, at: "/workspace", writable: true });

/** The files that each trial of a task starts from: `workspace`, after the task's `setup` if it has one. */
export async function startingFiles(
  workshop: Workshop,
  exercise: Exercise,
  workspace: string,
  context: JobContext,
): Promise<string> {
  const { repository, task } = exercise;
  const script = task.spec.setup;
  if (script === undefined) return workspace;
  const host = [workshop.sandbox.kind, process.platform, process.arch, process.versions.modules, TRIAL_FORMAT];
  const key = `setup-${digestOfValue([repository, task.digest, script, host])}`;
  return unpacked(workshop, key, context, async (files, signal) => {
    await copyTree(workspace, files, signal);
    await setUp(workshop, exercise, script, workspaceMount(files), signal);
  });
}

async function setUp(
  { sandbox, packages }: Workshop,
  exercise: Exercise,
  script: string,
  mount: Mount,
  signal: AbortSignal,
): Promise<void> {
  const { repository, task, limits } = exercise;
  const registry = await packages.open(repository);
  let ran: Ran;
  try {
    const cell = await sandbox.open({
      mounts: [mount, registry.mount],
      gatewaySocket: registry.socket,
      limits,
      needs: task.spec.needs,
    });
    const command = { script, cwd: cell.pathOf(mount), env: registry.env(cell), timeoutS: limits.buildMinutes * 60 };
    ran = await cell.run({ ...command, signal }).finally(() => cell.close());
  } finally {
    await registry.close();
  }
  const cause = registry.outage() ?? (ran.exitCode === 0 ? undefined : `it ${describeEnding(ran)}`);
  if (!cause) return;
  const denied = registry.deniedHosts().map((host) => `It may not reach ${host}.`);
  const lines = [`The setup of ${task.name} failed: ${cause}.`, ...denied, ran.output.slice(-SHOWN_CHARACTERS)];
  throw new FaultError("setup", lines.join("\n").trimEnd());
}
