/** Runs every command of a Harbor trial but the agent's own, each in a new container. */
import { chmodSync, existsSync } from "node:fs";
import type { Limits } from "../../../domain/policy/limits.ts";
import { quote } from "../../../util/shell.ts";
import { type ImagePlan, type Layers, openOnLayers, type RootlessEngine } from "../../sandbox/containers/images.ts";
import { type Mount, type Ran, type SandboxCommand, SandboxError } from "../../sandbox/sandbox.ts";
import { scratchFolder } from "../../sandbox/scratch.ts";
import { BY_PRODUCTS, diffFolders, MAX_FILES } from "../workspace/changes.ts";

/** For a command that the task gives no timeout. It only ends one that hangs. */
const DEFAULT_TIMEOUT_S = 600;

/** The diff is only for the report, and its files are copied by the agent's own programs, so it gets little time. */
const DIFF_TIMEOUT_S = 30;

/** A little more than the largest file that a diff shows, so that a file which was cut is still seen as too large. */
const DIFF_FILE_BYTES = 300_000;

/** What all the commands of one trial share. */
export interface HarborContext {
  engine: RootlessEngine;
  taskFolder: string;
  /** The agent's working directory. */
  workdir: string;
  limits: Limits;
  signal: AbortSignal;
  /** Host folders to remove when the trial ends. */
  tempFolders: string[];
}

type LayerCommand = Partial<ImagePlan & SandboxCommand> & { layers: Layers; script: string };

export async function runOnLayers(context: HarborContext, command: LayerCommand): Promise<Ran> {
  const { engine, limits, signal } = context;
  const instance = await openOnLayers(engine, { mounts: [], limits, ...command });
  const run = (): Promise<Ran> => instance.run({ cwd: "/", timeoutS: DEFAULT_TIMEOUT_S, signal, ...command });
  return blamingAgent(context, command.layers, run).finally(() => instance.close());
}

/**
 * An agent can break its image so that no container starts on it. The control is a container on the last trusted
 * image: if that starts, the failure is the agent's, and is reported as a command that could not be run.
 */
export async function blamingAgent(context: HarborContext, layers: Layers, run: () => Promise<Ran>): Promise<Ran> {
  const isTrusted = layers.top === layers.trusted;
  try {
    return await run();
  } catch (error) {
    if (isTrusted || !(error instanceof SandboxError)) throw error;
    const trusted = { ...layers, top: layers.trusted };
    const control = await runOnLayers(context, { layers: trusted, keep: true, script: "true" });
    return { ...control, exitCode: 127, output: `${error.message}\n` };
  }
}

/** A new folder that any user of the image can write to. */
export function tempMount({ tempFolders }: HarborContext, at: string): Mount {
  const host = scratchFolder();
  tempFolders.push(host);
  chmodSync(host, 0o777);
  return { host, at, writable: true };
}

/** Copies a folder of the task, if it exists, into the working directory. */
export async function upload(context: HarborContext, layers: Layers, folder: string): Promise<void> {
  const from = { host: `${context.taskFolder}/${folder}`, at: "/benchgate/upload" };
  const script = `mkdir -p ${quote(context.workdir)} && cp -R ${from.at}/. ${quote(context.workdir)}`;
  if (existsSync(from.host)) await runOnLayers(context, { layers, user: "0", keep: true, mounts: [from], script });
}

/** What changed in the working directory from `before` to `after`. */
export async function diffLayers(context: HarborContext, before: Layers, after: Layers): Promise<string> {
  const prefix = context.workdir.replace(/\/?$/, "/");
  const paths = [...after.changedPaths]
    .filter((path) => path.startsWith(prefix))
    .map((path) => path.slice(prefix.length))
    .filter((path) => !path.split("/").some((name) => BY_PRODUCTS.has(name)))
    // The engine lists folders too, so more paths are taken than a diff shows files.
    .slice(0, 2 * MAX_FILES);
  if (paths.length === 0) return "";
  const command = { user: "0", cwd: context.workdir, stdin: `${paths.join("\n")}\n`, timeoutS: DIFF_TIMEOUT_S };
  const copyOut = async (layers: Layers): Promise<string> => {
    const out = tempMount(context, "/benchgate/out");
    const copy = `mkdir -p "$(dirname "${out.at}/$path")" && head -c ${DIFF_FILE_BYTES} "./$path" > "${out.at}/$path"`;
    const script = `while IFS= read -r path; do [ -f "$path" ] && ${copy}; done`;
    await runOnLayers(context, { ...command, layers, mounts: [out], script });
    return out.host;
  };
  return diffFolders(...(await Promise.all([copyOut(before), copyOut(after)])));
}
