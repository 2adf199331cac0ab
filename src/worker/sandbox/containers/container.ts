/** Benchgate's own tasks and builds where there is no bubblewrap: the same cell, on a read-only image. */
import { messageOf } from "../../../util/errors.ts";
import { baseEnv, HOME, makeCellFolders, mountsOf, removeCellFolders } from "../cell.ts";
import { SYSTEM_PATH } from "../programs.ts";
import { type Sandbox, SandboxError, type SandboxInstance, type SandboxPlan, UnmetNeed } from "../sandbox.ts";
import { GATEWAY_URL } from "../shell.ts";
import { type Dock, dockOf, type Image, type Inside, imageNamed, lookInside, runInContainer } from "./container-run.ts";
import { findEngine } from "./engine.ts";

export async function openContainer(): Promise<Sandbox> {
  const engine = await findEngine();
  const name = process.env.BENCHGATE_CONTAINER_IMAGE || `docker.io/library/node:${process.versions.node.split(".")[0]}`;
  const image = await imageNamed(engine, name).catch((error) => {
    throw new SandboxError(`${messageOf(error)}. Set BENCHGATE_CONTAINER_IMAGE to an image that this machine can get.`);
  });
  const dock = dockOf(engine);
  const known = new Map<string, Inside>();
  return {
    kind: "container",
    owner: engine.owner,
    async open(plan) {
      const { needs = [] } = plan;
      const inside = known.get(needs.join()) ?? (await lookInside(dock, image, engine.plainUser.flags, needs));
      known.set(needs.join(), inside);
      if (inside.missing.length === 0) return openCell(dock, image, inside, plan);
      const lack = `The image ${name} lacks ${inside.missing.join(" and ")}, which the task needs.`;
      throw new UnmetNeed(`${lack} Set BENCHGATE_CONTAINER_IMAGE to one that has it.`);
    },
  };
}

function openCell(dock: Dock, image: Image, { nodeFolder }: Inside, plan: SandboxPlan): SandboxInstance {
  const folders = makeCellFolders(plan);
  const path = [...(nodeFolder ? [nodeFolder] : []), ...(image.env.PATH?.split(":") ?? SYSTEM_PATH)];
  const env = { ...image.env, ...baseEnv(path, HOME, "/tmp") };
  const borrowed = [
    ...dock.node,
    ...["passwd", "group"].map((name) => ({ host: `${dock.etc}/${name}`, at: `/etc/${name}` })),
  ];
  const box = { image: image.id, flags: dock.engine.plainUser.flags, network: false, writableRoot: false };
  const berth = { ...box, dock, env, nodeFolder, plan, folders, mounts: mountsOf(plan, folders), borrowed };
  return {
    env,
    home: folders.home,
    gatewayUrl: plan.gatewaySocket && GATEWAY_URL,
    pathOf: (mount) => mount.at,
    run: (command) => runInContainer(berth, command),
    close: (remove) => removeCellFolders(folders, remove),
  };
}
