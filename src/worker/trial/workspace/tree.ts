/** Looking at, reading and copying trees that untrusted code may have shaped. */
import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  fstatSync,
  lchownSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
  symlinkSync,
} from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import { execute, SMALL_TREE } from "../../sandbox/folders.ts";

const MAX_ENTRIES = 100_000;
const ENTRIES_A_BREATH = 250;

/** Entries by relative path, each folder before what it holds. */
export type FolderListing = Map<string, Stats>;

/** Lists without following links. What cannot be listed is left out, as is all past `most` entries. */
export async function listTree(
  root: string,
  skip?: (name: string) => boolean,
  most = MAX_ENTRIES,
): Promise<FolderListing> {
  const listing: FolderListing = new Map();
  const folders = [""];
  for (const folder of folders) {
    for (const name of attempt(() => readdirSync(`${root}/${folder}`).sort()) ?? []) {
      const stats = skip?.(name) ? undefined : attempt(() => lstatSync(`${root}/${folder}${name}`));
      if (!stats) continue;
      listing.set(folder + name, stats);
      if (listing.size >= most) return listing;
      if (stats.isDirectory()) folders.push(`${folder}${name}/`);
      if (listing.size % ENTRIES_A_BREATH === 0) await breathe();
    }
  }
  return listing;
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Where `path` leads, if that exists and lies under `root`. Nothing may be running in `root`. */
export function resolveInside(root: string, path: string): string | undefined {
  const real = attempt(() => realpathSync.native(`${root}/${path}`));
  return real && `${real}/`.startsWith(`${realpathSync.native(root)}/`) ? real : undefined;
}

/** The bytes of a plain file under `root` that holds at most `maxBytes`. */
export function readInside(root: string, path: string, maxBytes: number): Buffer | undefined {
  const real = resolveInside(root, path);
  const fd = real && attempt(() => openSync(real, constants.O_RDONLY | constants.O_NONBLOCK));
  if (typeof fd !== "number") return undefined;
  try {
    const stats = fstatSync(fd);
    return stats.isFile() && stats.size <= maxBytes ? readFileSync(fd) : undefined;
  } finally {
    closeSync(fd);
  }
}

/** The listing of a tree that is small enough to copy in this process. */
async function listIfSmall(root: string): Promise<FolderListing | undefined> {
  const listing = await listTree(root, undefined, SMALL_TREE);
  const bytes = [...listing.values()].reduce((sum, { size }) => sum + size, 0);
  return listing.size < SMALL_TREE && bytes < 4 * 1024 * 1024 ? listing : undefined;
}

/** Copies a folder of the cache to `to`, which must not exist, with its modes, times and owner. */
export async function copyTree(from: string, to: string, signal?: AbortSignal): Promise<"small" | "large"> {
  const listing = await listIfSmall(from);
  if (!listing) return execute("cp", ["-RPp", "--", from, to], { signal }).then(() => "large");
  const entries = [["", lstatSync(from)] as const, ...listing].filter(([, stats]) => !isSpecial(stats));
  for (const [path, stats] of entries) {
    if (stats.isDirectory()) mkdirSync(`${to}/${path}`);
    else if (stats.isFile()) copyFileSync(`${from}/${path}`, `${to}/${path}`);
    else symlinkSync(readlinkSync(`${from}/${path}`), `${to}/${path}`);
  }
  for (const [path, stats] of entries.reverse()) {
    if (stats.uid !== process.getuid?.()) lchownSync(`${to}/${path}`, stats.uid, stats.gid);
    if (stats.isDirectory()) chmodSync(`${to}/${path}`, stats.mode);
    lutimesSync(`${to}/${path}`, stats.mtime, stats.mtime);
  }
  return "small";
}

function isSpecial(stats: Stats): boolean {
  return !stats.isDirectory() && !stats.isFile() && !stats.isSymbolicLink();
}
