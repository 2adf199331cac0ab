/**
 * Folders that untrusted code has written to. No link in them is followed and no special file is opened.
 * A small, plain tree is handled in this process, which is quicker than starting a program for it.
 */
import { execFile } from "node:child_process";
import { chmodSync, lchownSync, lstatSync, mkdirSync, readdirSync, unlinkSync, writeFileSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";

export const execute: typeof execFile.__promisify__ = promisify(execFile);

/** Past this many entries, a tree is left to a program of its own, so that the worker stays responsive. */
const SMALL_TREE = 200;

/** If `rm` fails, a command may have taken the permissions off a folder, so they are put back for a second try. */
const REMOVE = 'nice rm -rf -- "$1" 2>/dev/null || { [ -L "$1" ] || chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }';

/** Removes whatever is at `path`, whatever its permissions, names and depth. Nothing may be running in it. */
export async function removeTree(path: string): Promise<void> {
  try {
    if (!lstatSync(path, { throwIfNoEntry: false })) return;
    for (const entry of listSmallTree(path)) {
      // Removing a folder is the one slow call, since it waits for the disk.
      if (lstatSync(entry).isDirectory()) await rmdir(entry);
      else unlinkSync(entry);
    }
  } catch {
    await execute("sh", ["-c", REMOVE, "sh", path]);
  }
}

/** The paths in a tree, each folder after what it holds. It throws for a tree that is not small. */
function listSmallTree(root: string): string[] {
  const paths = [root];
  for (const path of paths) {
    if (lstatSync(path).isDirectory()) for (const name of readdirSync(path)) paths.push(`${path}/${name}`);
    if (paths.length > SMALL_TREE) throw new RangeError(`${root} is not a small tree`);
  }
  return paths.reverse();
}

/** The user and group that run untrusted code when Benchgate is root. Otherwise it runs with Benchgate's own ids. */
export const NOBODY = 65534;

export const isRoot = (): boolean => process.getuid?.() === 0;

/** Gives a tree to `owner`. Its top folder is changed last, so a tree whose top is the owner's needs nothing more. */
export async function handOver(folder: string, owner: number | undefined): Promise<void> {
  if (owner === undefined || lstatSync(folder).uid === owner) return;
  try {
    for (const path of listSmallTree(folder)) lchownSync(path, owner, owner);
  } catch {
    await execute("chown", ["-RhP", `${owner}:${owner}`, "--", folder]);
  }
}

/** Makes `root + at`, and each folder on the way, open to the sandbox's user under any umask. */
export function makePublicFolder(root: string, at: string): void {
  if (at !== "/") makePublicFolder(root, dirname(at));
  mkdirSync(root + at, { recursive: true });
  chmodSync(root + at, 0o755);
}

export function makePublicFile(root: string, at: string, text: string): void {
  makePublicFolder(root, dirname(at));
  writeFileSync(root + at, text);
  chmodSync(root + at, 0o644);
}
