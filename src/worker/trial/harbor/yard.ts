/** Benchgate's own commands in a Harbor task's containers. */
import { chmodSync, existsSync } from "node:fs";
import type { Limits } from "../../../domain/policy/limits.ts";
import { quote } from "../../../util/shell.ts";
import type { ImagePlan, Images, Layers } from "../../sandbox/containers/images.ts";
import { type Mount, type Ran, type SandboxCommand, SandboxError } from "../../sandbox/sandbox.ts";
import { scratchFolder } from "../../sandbox/scratch.ts";
import { BY_PRODUCTS, diffFolders, MAX_FILES } from "../workspace/changes.ts";

const ERRAND_TIMEOUT_S = 600;

export interface Yard {
  images: Images;
  /** The unpacked task. */
  folder: string;
  limits: Limits;
  signal: AbortSignal;
  /** Host folders to remove when the trial ends. */
  litter: string[];
}

type Errand = Omit<ImagePlan, "limits"> &
  Pick<SandboxCommand, "script"> &
  Partial<Pick<SandboxCommand, "cwd" | "env" | "stdin" | "keepReply" | "timeoutS">>;

export async function errand({ images, limits, signal }: Yard, job: Errand): Promise<Ran> {
  const { script, cwd = "/", env, stdin, keepReply, timeoutS = ERRAND_TIMEOUT_S, ...plan } = job;
  const cell = await images.open({ ...plan, limits });
  const run = (): Promise<Ran> => cell.run({ script, cwd, env, stdin, keepReply, timeoutS, signal });
  return despiteDamage({ images, limits, signal }, plan.layers, run).finally(() => cell.close());
}

/** An agent can break its image so that no container starts on it. That is its doing if one starts on the sound one. */
export async function despiteDamage(
  yard: Pick<Yard, "images" | "limits" | "signal">,
  layers: Layers,
  run: () => Promise<Ran>,
): Promise<Ran> {
  const isSound = layers.top === layers.sound;
  try {
    return await run();
  } catch (error) {
    if (isSound || !(error instanceof SandboxError)) throw error;
    const cell = await yard.images.open({
      layers: { ...layers, top: layers.sound },
      keep: true,
      mounts: [],
      limits: yard.limits,
    });
    const proof = await cell
      .run({ script: "true", cwd: "/", timeoutS: ERRAND_TIMEOUT_S, signal: yard.signal })
      .finally(() => cell.close());
    return { ...proof, exitCode: 127, output: `${error.message}\n` };
  }
}

/** A new folder that any user of the image can write to. */
export function outbox(yard: Yard, at: string): Mount {
  const host = scratchFolder();
  yard.litter.push(host);
  chmodSync(host, 0o777);
  return { host, at, writable: true };
}

/** Copies a folder of the task, if there is one, into `workdir`. */
export async function upload(yard: Yard, layers: Layers, folder: string, workdir: string): Promise<void> {
  const from = { host: `${yard.folder}/${folder}`, at: "/benchgate/upload" };
  const script = `mkdir -p ${quote(workdir)} && cp -R ${from.at}/. ${quote(workdir)}`;
  if (existsSync(from.host)) await errand(yard, { layers, user: "0", keep: true, mounts: [from], script });
}

/** What changed under `workdir` from `before` to `after`. */
export async function diffLayers(yard: Yard, before: Layers, after: Layers, workdir: string): Promise<string> {
  const prefix = workdir.replace(/\/?$/, "/");
  const inside = [...after.changedPaths]
    .filter((path) => path.startsWith(prefix))
    .map((path) => path.slice(prefix.length));
  const paths = inside.filter((path) => !path.split("/").some((name) => BY_PRODUCTS.has(name))).slice(0, 2 * MAX_FILES);
  if (paths.length === 0) return "";
  const copyOut = async (layers: Layers): Promise<string> => {
    const out = outbox(yard, "/benchgate/out");
    const script = `while IFS= read -r path; do [ -f "$path" ] && mkdir -p "$(dirname "${out.at}/$path")" && head -c 300000 "./$path" > "${out.at}/$path"; done`;
    await errand(yard, {
      layers,
      user: "0",
      mounts: [out],
      script,
      cwd: workdir,
      stdin: `${paths.join("\n")}\n`,
      timeoutS: 30,
    });
    return out.host;
  };
  return diffFolders(...(await Promise.all([copyOut(before), copyOut(after)])));
}
