/** Puts the task's own files back into a workspace that an agent has shaped. Nothing may be running in it. */
import { chmodSync, lstatSync, mkdirSync } from "node:fs";
import { posix } from "node:path";
import { copyTree } from "../../cache/trees.ts";
import { handOver, removeTree } from "../../sandbox/folders.ts";
import { resolveInside } from "../workspace/tree.ts";

/** Makes `folder` a real folder that can be entered, even if the agent removed it, locked it or put a link there. */
export async function repairFolder(folder: string): Promise<void> {
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    await removeTree(folder);
    mkdirSync(folder);
  }
  chmodSync(folder, 0o755);
}

/** Makes `path` in `workspace` what it is in `original`, which may be nothing. `owner` is the sandbox's user. */
export async function restore(
  path: string,
  { original, workspace }: { original: string; workspace: string },
  owner: number | undefined,
  signal: AbortSignal,
): Promise<void> {
  let parent = workspace;
  for (const name of path.split("/").slice(0, -1)) {
    parent += `/${name}`;
    await repairFolder(parent);
    await handOver(parent, owner);
  }
  await removeTree(`${workspace}/${path}`);
  const folder = resolveInside(original, posix.dirname(path));
  const from = `${folder}/${posix.basename(path)}`;
  if (folder && lstatSync(from, { throwIfNoEntry: false })) await copyTree(from, `${workspace}/${path}`, signal);
}
