/**
 * Trees that are made once and then only read, and that show when they have been damaged.
 *
 * A tree is kept at `FOLDER/STAMP/files`, where STAMP is the stamp that it had when it was made. So there is no second
 * record to keep in step, and a tree that is made again has a new path, which nothing mistakes for the damaged one.
 */
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { removeTree } from "../sandbox/folders.ts";
import { scratchFolder } from "../sandbox/scratch.ts";
import { copyTree, digestOfTree, stampOfTree } from "./trees.ts";

const FILES = "files";

/** The undamaged tree in `folder`, which processes may share. If there is none, `fill` writes one at a new path. */
export async function cachedTree(folder: string, fill: (files: string) => Promise<void>): Promise<string> {
  for (const name of await namesIn(folder)) {
    const files = join(folder, name, FILES);
    if (await isUndamaged(files)) return files;
    // Another process may be removing it too.
    await removeTree(join(folder, name)).catch(() => {});
  }
  return make(folder, fill);
}

/** Throws if a tree from `cachedTree` has changed in any way, even if the change was undone. */
export async function assertUndamaged(...trees: string[]): Promise<void> {
  for (const files of trees)
    if (!(await isUndamaged(files)))
      throw new Error(`The cached files in ${dirname(dirname(files))} were damaged while in use. They are made again.`);
}

async function isUndamaged(files: string): Promise<boolean> {
  return basename(dirname(files)) === (await stampOfTree(files));
}

async function namesIn(folder: string): Promise<string[]> {
  try {
    return readdirSync(folder);
  } catch (error) {
    // The folder itself is damaged, and would be in the way of a new tree.
    if (["ENOTDIR", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) await removeTree(folder);
    return [];
  }
}

/** A tree is made and stamped outside the data folder, so that damage there cannot become part of its stamp. */
async function make(folder: string, fill: (files: string) => Promise<void>): Promise<string> {
  const made = scratchFolder();
  const copied = join(dirname(folder), `partial-${randomUUID()}`);
  try {
    await fill(join(made, FILES));
    mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
    try {
      return moveInto(folder, made, await stampOfTree(join(made, FILES)));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EXDEV") throw error;
    }
    // The data folder is on another file system.
    mkdirSync(copied);
    await copyTree(join(made, FILES), join(copied, FILES));
    const stamp = await stampOfTree(join(copied, FILES));
    if ((await digestOfTree(join(copied, FILES))) !== (await digestOfTree(join(made, FILES))))
      throw new Error(`The files for ${folder} were damaged while they were copied there.`);
    return moveInto(folder, copied, stamp);
  } finally {
    await Promise.all([removeTree(made), removeTree(copied)]);
  }
}

/** Moving the folder above `files` leaves the stamp of `files` as it is. */
function moveInto(folder: string, parent: string, stamp: string): string {
  mkdirSync(folder, { recursive: true });
  renameSync(parent, join(folder, stamp));
  return join(folder, stamp, FILES);
}
