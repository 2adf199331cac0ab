/** Puts the task's own files back into a workspace that an agent has shaped. Nothing may be running in it. */
import { chmodSync, lstatSync, mkdirSync } from "node:fs";
import { posix } from "node:path";
import { execute, handOver, removeTree } from "../../sandbox/folders.ts";
import { resolveInside } from "../workspace/tree.ts";

/** Makes `folder` one that can be entered again, and no link, whatever the agent did to it. */
export async function reclaim(folder: string): Promise<void> {
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    await removeTree(folder);
    mkdirSync(folder);
  }
  chmodSync(folder, 0o755);
}

interface Restoring {
  /** The files that the agent started with. */
  original: string;
  workspace: string;
  /** Who must own the workspace's files. */
  owner?: number;
  signal: AbortSignal;
}

/** Makes `path` what it was at the start, which may be nothing. */
export async function restore(path: string, { original, workspace, owner, signal }: Restoring): Promise<void> {
  let parent = workspace;
  for (const name of path.split("/").slice(0, -1)) {
    parent += `/${name}`;
    await reclaim(parent);
    await handOver(parent, owner);
  }
  await removeTree(`${workspace}/${path}`);
  const folder = resolveInside(original, posix.dirname(path));
  const from = `${folder}/${posix.basename(path)}`;
  if (folder && lstatSync(from, { throwIfNoEntry: false }))
    await execute("cp", ["-RPp", "--", from, `${workspace}/${path}`], { signal });
}
