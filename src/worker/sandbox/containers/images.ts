/** Containers on a Harbor task's own image, whose files commands may change. */
import { readdirSync } from "node:fs";
import { InputError, messageOf } from "../../../util/errors.ts";
import { execute } from "../folders.ts";
import { instanceOn, makeInstanceFolders } from "../instance.ts";
import { procFile } from "../process/processes.ts";
import { SYSTEM_PATH } from "../programs.ts";
import { type Mount, SandboxError, type SandboxInstance, type SandboxPlan, UnmetNeed } from "../sandbox.ts";
import { callEngine, type Engine, findEngine, type Image, inspectImage } from "./engine.ts";
import { NODE_MAJOR, type PreparedEngine, prepareEngine, probeImage, runInContainer } from "./run.ts";

/** What package managers need of root. None of them reaches past the container's user namespace. */
const CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "NET_BIND_SERVICE"];

const NETWORKS = ["none", "images", "tasks"] as const;

export interface RootlessEngine extends PreparedEngine {
  /** Who may use the network: nobody, builds of images, or tasks as well. */
  network: (typeof NETWORKS)[number];
}

/** An image with what commands have done to it. A shallow copy keeps the files as they are at that moment. */
export interface Layers {
  base: Image;
  /** The id of the image that holds the files now, or why they could not be kept. */
  top: string | SandboxError;
  /** The id of the last image that no agent had a hand in. */
  trusted: string;
  /** The id of every image made on the way. */
  made: string[];
  changedPaths: Set<string>;
}

export interface ImagePlan extends Omit<SandboxPlan, "needs"> {
  layers: Layers;
  /** Default: the image's. */
  user?: string;
  /** Whether the task asks for the network, which it gets only if the operator allows that. */
  network?: boolean;
  /** Whether each command's files are added to the layers. */
  keep?: boolean;
  /** Whether Node goes on PATH. The gateway needs it. */
  node?: boolean;
}

export function layersOn(base: Image): Layers {
  return { base, top: base.id, trusted: base.id, made: [], changedPaths: new Set() };
}

export async function discardLayers(engine: Engine, { made }: Layers): Promise<void> {
  if (made.length) await callEngine(engine, ["rmi", "--force", "--no-prune", ...made.toReversed()]);
}

export async function openRootlessEngine(): Promise<RootlessEngine> {
  const network = NETWORKS.find((name) => name === (process.env.BENCHGATE_CONTAINER_NETWORK || "none"));
  if (!network) throw new InputError(`BENCHGATE_CONTAINER_NETWORK must be one of ${NETWORKS.join(", ")}.`);
  if (process.platform !== "linux") throw new UnmetNeed("Harbor tasks need Linux.");
  const engine = await findEngine().catch((error) => {
    throw new UnmetNeed(`Harbor tasks need podman or docker, but ${messageOf(error)}.`);
  });
  if (engine.rootless) return { ...prepareEngine(engine), network };
  throw new UnmetNeed(
    "Harbor tasks run as their image's root, which here would be the machine's root. " +
      "Run Benchgate as an ordinary user, with podman or with rootless Docker.",
  );
}

/** Builds the Dockerfile in `folder`, unless an image was already built under `key`. */
export async function buildImage(
  engine: RootlessEngine,
  { key, folder, timeoutS }: { key: string; folder: string; timeoutS: number },
  signal: AbortSignal,
): Promise<Image> {
  const tag = `localhost/benchgate-task:${key}`;
  const found = await inspectImage(engine, tag).catch(() => undefined);
  if (found) return found;
  const flags = ["--force-rm", `--tag=${tag}`, ...(engine.network === "none" ? ["--network=none"] : [])];
  const timeout = Math.ceil(timeoutS * 1000);
  await callEngine(engine, ["build", ...flags, `--file=${folder}/Dockerfile`, folder], { signal, timeout });
  return inspectImage(engine, tag);
}

/** An instance whose commands each start on the top of the plan's layers. */
export async function openOnLayers(engine: RootlessEngine, plan: ImagePlan): Promise<SandboxInstance> {
  const { layers, node } = plan;
  const userFlag = `--user=${plan.user ?? layers.base.user}`;
  const { home, nodeFolder } = await probeImage(engine, layers.base, [userFlag]);
  if (plan.gatewaySocket && !nodeFolder)
    throw new UnmetNeed(
      `This worker's Node does not run in the task's image, which has no Node ${NODE_MAJOR} of its own. Use an image with glibc.`,
    );
  const folders = makeInstanceFolders(plan);
  const path = [...(node && nodeFolder ? [nodeFolder] : []), layers.base.env.PATH ?? SYSTEM_PATH.join(":")];
  const env = { HOME: home, ...layers.base.env, PATH: path.join(":") };
  // The image has its own HOME, so the first command copies into it what Benchgate wrote to the instance's.
  const homeFiles = { host: folders.home, at: "/benchgate/home" };
  let isFirst = true;
  const container = {
    ...{ ...plan, ...folders, env, nodeFolder, writableRoot: true },
    network: plan.network && engine.network === "tasks",
    flags: [userFlag, ...CAPABILITIES.map((name) => `--cap-add=${name}`)],
    mounts: [...plan.mounts, homeFiles],
    sharedMounts: node ? engine.nodeMounts : [],
    beforeRemoval: plan.keep ? (name: string) => addLayer(engine, layers, name) : undefined,
  };
  return {
    ...instanceOn(folders, plan),
    env,
    async run(command) {
      if (layers.top instanceof SandboxError) throw layers.top;
      const copy = isFirst && readdirSync(homeFiles.host).length ? `cp -R ${homeFiles.at}/. "$HOME" || exit\n` : "";
      isFirst = false;
      await makeReadableByAll(container.mounts);
      const script = copy + command.script;
      return runInContainer(engine, { ...container, imageId: layers.top }, { ...command, script });
    },
  };
}

/** Of an image's users only root is Benchgate's own, so a strict umask would hide the mounts from the others. */
async function makeReadableByAll(mounts: Mount[]): Promise<void> {
  if (/^Umask:\s+\d+[02]$/m.test(procFile("self/status"))) return;
  await execute("chmod", ["-R", "a+rX", "--", ...mounts.map(({ host }) => host)]);
}

/** Saves a container's files as the new top. A failure is kept there, and fails the next command. */
async function addLayer(engine: Engine, layers: Layers, containerName: string): Promise<void> {
  try {
    const [changes, imageId] = await Promise.all([
      callEngine(engine, ["container", "diff", containerName]).catch(() => ""),
      callEngine(engine, ["commit", ...(engine.isPodman ? ["--quiet"] : []), containerName]),
    ]);
    for (const line of changes.split("\n")) layers.changedPaths.add(line.slice("A ".length));
    layers.made.push(imageId);
    layers.top = imageId;
  } catch (error) {
    layers.top = new SandboxError(messageOf(error));
  }
}
