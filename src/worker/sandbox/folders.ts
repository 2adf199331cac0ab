/**
 * Folders that untrusted code has written to. No link in them is followed and no special file is opened.
 * Small trees are handled in this process, where a system call is cheaper than a hand-over to the thread pool.
 */
import { execFile } from "node:child_process";
import { chmodSync, lchownSync, lstatSync, mkdirSync, readdirSync, unlinkSync, writeFileSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";

export const execute: typeof execFile.__promisify__ = promisify(execFile);

/** Past this many entries, a tree is left to a program of its own, so that the worker stays responsive. */
export const SMALL_TREE = 200;

const REMOVE =
  'nice rm -rf -- "$@" 2>/dev/null || for path; do [ -L "$path" ] || chmod -R u+rwx -- "$path"; rm -rf -- "$path"; done';

/** Like `removeTree`, for many paths and in a program that gives way to other work. */
export async function removeTrees(paths: string[]): Promise<void> {
  await execute("sh", ["-c", REMOVE, "sh", ...paths]);
}

/** Removes whatever is at `path`, whatever its permissions, names and depth. Nothing may be running in it. */
export async function removeTree(path: string): Promise<void> {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) await removeSmall(path, { left: SMALL_TREE });
    else if (stats) unlinkSync(path);
  } catch {
    await removeTrees([path]);
  }
}

/** Removing a folder is the one slow call, since it waits for the disk. */
async function removeSmall(folder: string, budget: { left: number }): Promise<void> {
  for (const entry of smallListing(folder, budget)) {
    if (entry.isDirectory) await removeSmall(entry.path, budget);
    else unlinkSync(entry.path);
  }
  await rmdir(folder);
}

function smallListing(folder: string, budget: { left: number }): { path: string; isDirectory: boolean }[] {
  const entries = readdirSync(folder, { withFileTypes: true });
  budget.left -= entries.length;
  if (budget.left < 0) throw new RangeError(`${folder} is no small tree`);
  return entries.map((entry) => ({ path: `${folder}/${entry.name}`, isDirectory: entry.isDirectory() }));
}

/** The user and group that run untrusted code when Benchgate is root. Otherwise it runs with Benchgate's own ids. */
export const NOBODY = 65534;

export const isRoot = (): boolean => process.getuid?.() === 0;

/** Gives a tree to `owner`. Its top goes last, so a tree whose top is the owner's needs nothing more. */
export async function handOver(folder: string, owner: number | undefined): Promise<void> {
  if (owner === undefined || lstatSync(folder).uid === owner) return;
  try {
    chownSmall(folder, owner, { left: SMALL_TREE });
  } catch {
    await execute("chown", ["-RhP", `${owner}:${owner}`, "--", folder]);
  }
}

function chownSmall(folder: string, owner: number, budget: { left: number }): void {
  for (const entry of smallListing(folder, budget)) {
    if (entry.isDirectory) chownSmall(entry.path, owner, budget);
    else lchownSync(entry.path, owner, owner);
  }
  lchownSync(folder, owner, owner);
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
