/** One command in one new container. */
import { existsSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Limits } from "../../../domain/policy/limits.ts";
import { quote } from "../../../util/shell.ts";
import { admit, type CellFolders, identityFiles } from "../cell.ts";
import { makePublicFile, makePublicFolder } from "../folders.ts";
import { type Launched, type Stdio, supervise } from "../process/supervise.ts";
import { type Mount, type Ran, type SandboxCommand, SandboxError, type SandboxPlan } from "../sandbox.ts";
import { scratchFolder } from "../scratch.ts";
import { asChild, bridgeStep, GATEWAY_SOCKET, preamble, processLimitStep } from "../shell.ts";
import { type Container, type Engine, limitFlags, newContainer } from "./engine.ts";

const NODE_HOME = "/benchgate/node";

/** The kernel counts the processes of all of a user's containers together, so its limit only stops a fork bomb. */
const SHARED_PROCESSES = 4096;

export interface Image {
  id: string;
  env: Record<string, string>;
  workdir: string;
  user: string;
}

/** An engine, with the files that go into each of its containers. */
export interface Dock {
  engine: Engine;
  /** Benchgate's own Node and npm. */
  node: Mount[];
  /** Holds `passwd`, `group` and `hosts`. */
  etc: string;
}

export function dockOf(engine: Engine): Dock {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(identityFiles(engine.plainUser.uid)))
    makePublicFile(folder, `/etc/${name}`, text);
  makePublicFile(folder, "/node/bin/node", "");
  const node = [
    { host: `${folder}/node`, at: NODE_HOME },
    { host: process.execPath, at: `${NODE_HOME}/bin/node` },
  ];
  const npm = join(dirname(process.execPath), "../lib/node_modules/npm");
  if (existsSync(npm)) {
    makePublicFolder(folder, "/node/npm");
    for (const bin of ["npm", "npx"]) symlinkSync(`../npm/bin/${bin}-cli.js`, `${folder}/node/bin/${bin}`);
    node.push({ host: realpathSync(npm), at: `${NODE_HOME}/npm` });
  }
  return { engine, node, etc: `${folder}/etc` };
}

/** The image of that name, pulled if need be. */
export async function imageNamed(engine: Engine, name: string, signal?: AbortSignal): Promise<Image> {
  const found = await inspect(engine, name).catch(() => undefined);
  if (found) return found;
  // Podman assumes no registry where Docker assumes its own.
  const full = /^(localhost|[^/]*[.:][^/]*)\//.test(name) ? name : `docker.io/${name}`;
  await engine.call(["pull", "--quiet", "--", full], { signal, timeout: 1_800_000 });
  return inspect(engine, full);
}

export async function inspect(engine: Engine, name: string): Promise<Image> {
  const [{ Id, Config }] = JSON.parse(await engine.call(["image", "inspect", "--", name]));
  const env = Object.fromEntries((Config.Env ?? []).map((pair: string) => pair.split(/=(.*)/s, 2)));
  return { id: Id, env, workdir: Config.WorkingDir || "/", user: Config.User || "0" };
}

/** What a user of an image finds there. */
export interface Inside {
  home: string;
  /** The folder of a Node that works there and has Benchgate's major version: its own, or else the image's. */
  nodeFolder?: string;
  missing: string[];
}

export async function lookInside(dock: Dock, image: Image, flags: string[], needs: string[]): Promise<Inside> {
  const major = process.versions.node.split(".")[0];
  const script = `echo "home $HOME"
    for node in ${NODE_HOME}/bin/node "$(command -v node)"; do
      case $("$node" --version 2>/dev/null) in v${major}.*) echo "node $(dirname "$node")"; break; esac
    done
    for need; do command -v "$need" >/dev/null || echo "missing $need"; done`;
  const args = [
    ...COMMON,
    ...dock.engine.flags,
    "--network=none",
    ...flags,
    ...dock.node.map(volume),
    image.id,
    "-c",
    script,
    "sh",
    ...needs,
  ];
  const lines = (await dock.engine.call(["run", "--rm", ...args])).split("\n");
  const told = (word: string): string[] =>
    lines.filter((line) => line.startsWith(`${word} `)).map((line) => line.slice(word.length + 1));
  return {
    home: told("home")[0] || "/",
    nodeFolder: told("node")[0],
    missing: told("missing").filter((need) => need !== "node"),
  };
}

const COMMON = [
  "--pull=never",
  "--log-driver=none",
  "--hostname=sandbox",
  "--cap-drop=ALL",
  "--security-opt=no-new-privileges",
  // SELinux would hide every mount, and the gateway's socket.
  "--security-opt=label=disable",
  "--no-healthcheck",
  "--workdir=/",
  "--entrypoint=/bin/sh",
];

function volume({ host, at, writable }: Mount): string {
  if (host.includes(":")) throw new SandboxError(`A container cannot mount ${host}, which has a colon in its path.`);
  return `--volume=${host}:${at}${writable ? "" : ":ro"}`;
}

export interface Berth {
  dock: Dock;
  image: string;
  flags: string[];
  network: boolean;
  env: Record<string, string>;
  nodeFolder?: string;
  plan: Pick<SandboxPlan, "gatewaySocket"> & { limits: Limits };
  folders: CellFolders;
  mounts: Mount[];
  /** Mounts that are not Benchgate's to give away. */
  borrowed: Mount[];
  /** Whether commands can write to the image's own files. */
  writableRoot: boolean;
  /** Sees the container after the command, before it is removed. */
  after?(container: Container): Promise<void>;
}

export async function runInContainer(berth: Berth, command: SandboxCommand): Promise<Ran> {
  const { dock, plan, folders } = berth;
  const { engine } = dock;
  await admit(engine.owner, berth.mounts, plan.gatewaySocket);
  const args = argumentsOf(berth, command);
  const container = newContainer(engine);
  const layerBytes = async (): Promise<number> =>
    Number(await engine.call(["container", "inspect", "--size", "--format={{.SizeRw}}", container.name])) || 0;
  const launch = (stdio: Stdio): Launched => ({
    ...container.launch(args, stdio),
    ...(berth.writableRoot && { layerBytes }),
  });
  try {
    const ran = await supervise({ ...folders, command, limits: plan.limits, launch });
    await berth.after?.(container);
    return ran;
  } finally {
    await container.remove();
  }
}

/** Engines add variables of the host's, such as its proxy, so the first process starts over with none. */
function argumentsOf(berth: Berth, command: SandboxCommand): string[] {
  const { dock, network, plan } = berth;
  const socket = plan.gatewaySocket;
  const bridge = socket ? [bridgeStep(quote(`${berth.nodeFolder}/node`))] : [];
  const steps = [...bridge, processLimitStep(plan.limits.processes + SHARED_PROCESSES)];
  const script = `${preamble(command, plan.limits, steps)}\n${asChild(command.script)}`;
  const mounts = [
    ...berth.mounts,
    ...berth.borrowed,
    ...(network ? [] : [{ host: `${dock.etc}/hosts`, at: "/etc/hosts" }]),
    ...(socket ? [{ host: socket, at: GATEWAY_SOCKET }] : []),
  ];
  return [
    ...COMMON,
    ...dock.engine.flags,
    ...berth.flags,
    ...limitFlags(dock.engine, plan.limits),
    ...(network ? [] : ["--network=none"]),
    ...(berth.writableRoot ? [] : ["--read-only"]),
    ...(command.stdin ? ["--interactive"] : []),
    ...mounts.map(volume),
    berth.image,
    ...["-c", 'exec env -i "$@"', "sh", ...Object.entries(berth.env).map(([name, value]) => `${name}=${value}`)],
    ...["/bin/sh", "-c", script],
  ];
}
