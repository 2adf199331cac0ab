import { dirname } from "node:path";
import { describeEnding } from "../../../domain/ending.ts";
import { type JobContext, TRIAL_FORMAT } from "../../../domain/job.ts";
import { type Manager, managerOf, managersFor } from "../../../project/recipe.ts";
import { readProject } from "../../../project/workspaces.ts";
import { readFolder } from "../../../util/archive.ts";
import { digestOfValue } from "../../../util/digest.ts";
import { assertUndamaged, provideAll } from "../../build/managers.ts";
import { BuildFailed, createSteps, pathWith } from "../../build/steps.ts";
import { assertSealed } from "../../cache/sealed.ts";
import type { Mount, Ran } from "../../sandbox/sandbox.ts";
import { FaultError } from "../fault.ts";
import { unpacked } from "../inputs.ts";
import type { TaskRun, TrialResources } from "../scene.ts";
import { copyTree } from "./tree.ts";

const SHOWN_CHARACTERS = 2000;

/** A workspace is at one path in set-up, trial and verifier, since tools such as venv write that path down. */
export const workspaceMount = (host: string): Mount => ({ host, at: "/workspace", writable: true });

/** The files that each trial of a task starts from: the unpacked task's `workspace`, after its `setup` if any. */
export async function startingFiles(
  workshop: TrialResources,
  exercise: TaskRun,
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
    await assertSealed(dirname(workspace));
    await setUp(workshop, exercise, script, workspaceMount(files), signal);
  });
}

async function setUp(
  { sandbox, packages, cacheDir }: TrialResources,
  exercise: TaskRun,
  script: string,
  mount: Mount,
  signal: AbortSignal,
): Promise<void> {
  const { repository, task, limits } = exercise;
  const registry = await packages.open(repository);
  const steps = createSteps(sandbox, limits, signal);
  let ran: Ran;
  try {
    const { tools, env } = await provideAll(await managersOf(script, mount.host), cacheDir, steps, registry);
    const cell = await sandbox.open({
      mounts: [mount, ...tools, registry.mount],
      gatewaySocket: registry.socket,
      limits,
      needs: task.spec.needs,
    });
    const variables = { ...registry.env(cell), ...env, PATH: pathWith(tools, cell) };
    const command = { script, cwd: cell.pathOf(mount), env: variables, timeoutS: limits.buildMinutes * 60 };
    ran = await cell.run({ ...command, signal }).finally(() => cell.close());
    await assertUndamaged(tools);
  } catch (error) {
    if (!(error instanceof BuildFailed)) throw error;
    const cause = registry.outage() ?? steps.log().slice(-SHOWN_CHARACTERS).trimEnd();
    throw new FaultError("setup", `The setup of ${task.name} could not get its package manager: ${cause}`);
  } finally {
    await registry.close();
  }
  const cause = registry.outage() ?? (ran.exitCode === 0 ? undefined : `it ${describeEnding(ran)}`);
  if (!cause) return;
  const denied = registry.deniedHosts().map((host) => `It may not reach ${host}.`);
  const lines = [`The setup of ${task.name} failed: ${cause}.`, ...denied, ran.output.slice(-SHOWN_CHARACTERS)];
  throw new FaultError("setup", lines.join("\n").trimEnd());
}

/** The package managers that a script calls, besides Node's own npm, at the version that its workspace names. */
async function managersOf(script: string, workspace: string): Promise<Manager[]> {
  const called = managersFor(undefined, script).filter(({ version }) => version);
  if (called.length === 0) return [];
  const files = await readFolder(workspace);
  const project = await readProject({ read: async (wanted) => files.filter(({ path }) => wanted(path)) }, ".");
  const own = project && managerOf(project);
  return called.map((manager) => (manager.name === own?.name ? own : manager));
}
