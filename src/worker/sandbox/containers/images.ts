/** Containers on a task's own image, whose files commands may change. */
import { readdirSync } from "node:fs";
import { InputError, messageOf } from "../../../util/errors.ts";
import { makeCellFolders, removeCellFolders } from "../cell.ts";
import { execute } from "../folders.ts";
import { procFile } from "../process/processes.ts";
import { SYSTEM_PATH } from "../programs.ts";
import { type Mount, SandboxError, type SandboxInstance, type SandboxPlan, UnmetNeed } from "../sandbox.ts";
import { GATEWAY_URL } from "../shell.ts";
import {
  type Dock,
  dockOf,
  type Image,
  type Inside,
  imageNamed,
  inspect,
  lookInside,
  runInContainer,
} from "./container-run.ts";
import { type Container, type Engine, findEngine } from "./engine.ts";

/** What package managers need of root. None of them reaches past the container's user namespace. */
const CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "NET_BIND_SERVICE"];

const NETWORKS = ["none", "images", "tasks"] as const;

/** An image with what commands have done to it. A shallow copy keeps the files as they are at that moment. */
export interface Layers {
  base: Image;
  /** The image that holds the files now, or why they could not be kept. */
  top: string | SandboxError;
  /** The last image that no agent had a hand in. */
  sound: string;
  /** Every image made on the way. */
  made: string[];
  changedPaths: Set<string>;
}

export interface ImagePlan extends Omit<SandboxPlan, "needs"> {
  layers: Layers;
  /** Default: the image's. */
  user?: string;
  /** The task's wish, which is granted only if the operator allows it. */
  network?: boolean;
  /** Whether each command's files are added to the layers. */
  keep?: boolean;
  /** Whether Node goes on PATH. The gateway needs it. */
  node?: boolean;
}

export interface Images {
  /** Who may use the network: nobody, builds of images, or tasks as well. */
  network: (typeof NETWORKS)[number];
  named(name: string, signal: AbortSignal): Promise<Image>;
  /** Builds the Dockerfile in `folder`, unless an image was already built under `key`. */
  built(key: string, folder: string, timeoutS: number, signal: AbortSignal): Promise<Image>;
  open(plan: ImagePlan): Promise<SandboxInstance>;
  discard(layers: Layers): Promise<void>;
}

export function layersOn(base: Image): Layers {
  return { base, top: base.id, sound: base.id, made: [], changedPaths: new Set() };
}

export async function openImages(): Promise<Images> {
  const network = NETWORKS.find((name) => name === (process.env.BENCHGATE_CONTAINER_NETWORK || "none"));
  if (!network) throw new InputError(`BENCHGATE_CONTAINER_NETWORK must be one of ${NETWORKS.join(", ")}.`);
  const engine = await usableEngine();
  const dock = dockOf(engine);
  const known = new Map<string, Inside>();
  return {
    network,
    named: (name, signal) => imageNamed(engine, name, signal),
    async built(key, folder, timeoutS, signal) {
      const tag = `localhost/benchgate-task:${key}`;
      const found = await inspect(engine, tag).catch(() => undefined);
      if (found) return found;
      const flags = ["--force-rm", `--tag=${tag}`, ...(network === "none" ? ["--network=none"] : [])];
      await engine.call(["build", ...flags, `--file=${folder}/Dockerfile`, folder], {
        signal,
        timeout: Math.ceil(timeoutS * 1000),
      });
      return inspect(engine, tag);
    },
    async open(plan) {
      const { base } = plan.layers;
      const flags = [`--user=${plan.user ?? base.user}`];
      const key = [base.id, ...flags].join();
      const inside = known.get(key) ?? (await lookInside(dock, base, flags, []));
      known.set(key, inside);
      return openCell(dock, { ...plan, network: plan.network && network === "tasks" }, flags, inside);
    },
    async discard({ made }) {
      if (made.length) await engine.call(["rmi", "--force", "--no-prune", ...made.toReversed()]);
    },
  };
}

async function usableEngine(): Promise<Engine> {
  if (process.platform !== "linux") throw new UnmetNeed("Harbor tasks need Linux.");
  const engine = await findEngine().catch((error) => {
    throw new UnmetNeed(`Harbor tasks need podman or docker, but ${messageOf(error)}.`);
  });
  if (engine.rootless) return engine;
  throw new UnmetNeed(
    "Harbor tasks run as their image's root, which here would be the machine's root. " +
      "Run Benchgate as an ordinary user, with podman or with rootless Docker.",
  );
}

function openCell(dock: Dock, plan: ImagePlan, userFlags: string[], { home, nodeFolder }: Inside): SandboxInstance {
  const { layers, node } = plan;
  if (plan.gatewaySocket && !nodeFolder)
    throw new UnmetNeed(
      `This worker's Node does not run in the task's image, which has no Node ${process.versions.node.split(".")[0]} of its own. Use an image with glibc.`,
    );
  const folders = makeCellFolders(plan);
  const path = [...(node && nodeFolder ? [nodeFolder] : []), layers.base.env.PATH ?? SYSTEM_PATH.join(":")];
  const env = { HOME: home, ...layers.base.env, PATH: path.join(":") };
  const seed = { host: folders.home, at: "/benchgate/home" };
  const berth = {
    ...{ dock, env, nodeFolder, plan, folders, network: !!plan.network, writableRoot: true },
    flags: [...userFlags, ...CAPABILITIES.map((name) => `--cap-add=${name}`)],
    mounts: [...plan.mounts, seed],
    borrowed: node ? dock.node : [],
    after: plan.keep ? (container: Container) => keep(dock.engine, layers, container) : undefined,
  };
  let seeded = false;
  return {
    env,
    home: folders.home,
    gatewayUrl: plan.gatewaySocket && GATEWAY_URL,
    pathOf: (mount) => mount.at,
    async run(command) {
      if (layers.top instanceof SandboxError) throw layers.top;
      const first = seeded || readdirSync(seed.host).length === 0 ? "" : `cp -R ${seed.at}/. "$HOME" || exit\n`;
      seeded = true;
      await openToAll(berth.mounts);
      return runInContainer({ ...berth, image: layers.top }, { ...command, script: first + command.script });
    },
    close: (remove) => removeCellFolders(folders, remove),
  };
}

/** An image has many users and none of them but root is Benchgate's, so a strict umask would hide the mounts from the rest. */
async function openToAll(mounts: Mount[]): Promise<void> {
  if (/^Umask:\s+\d+[02]$/m.test(procFile("self/status"))) return;
  await execute("chmod", ["-R", "a+rX", "--", ...mounts.map(({ host }) => host)]);
}

async function keep(engine: Engine, layers: Layers, { name }: Container): Promise<void> {
  try {
    const [changes, image] = await Promise.all([
      engine.call(["container", "diff", name]).catch(() => ""),
      engine.call(["commit", ...(engine.isPodman ? ["--quiet"] : []), name]),
    ]);
    for (const line of changes.split("\n")) layers.changedPaths.add(line.slice("A ".length));
    layers.made.push(image);
    layers.top = image;
  } catch (error) {
    layers.top = new SandboxError(messageOf(error));
  }
}
