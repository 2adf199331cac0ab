/** Lists and reads trees that untrusted code may have shaped. */
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  type Stats,
} from "node:fs";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { unlessThrown } from "../../../util/errors.ts";
import { ENTRIES_BETWEEN_YIELDS } from "../../cache/trees.ts";

/** Bounds the memory and time that an agent can cost the worker by making files. */
const MAX_ENTRIES = 100_000;

/** Entries by relative path, each folder before what it holds. */
export type FolderListing = Map<string, Stats>;

/** Lists without following links. What cannot be listed is left out, and so is everything after `most` entries. */
export async function listTree(
  root: string,
  skip?: (name: string) => boolean,
  most = MAX_ENTRIES,
): Promise<FolderListing> {
  const listing: FolderListing = new Map();
  const folders = [""];
  for (const folder of folders) {
    for (const name of unlessThrown(() => readdirSync(`${root}/${folder}`).sort()) ?? []) {
      const stats = skip?.(name) ? undefined : unlessThrown(() => lstatSync(`${root}/${folder}${name}`));
      if (!stats) continue;
      listing.set(folder + name, stats);
      if (listing.size >= most) return listing;
      if (stats.isDirectory()) folders.push(`${folder}${name}/`);
      if (listing.size % ENTRIES_BETWEEN_YIELDS === 0) await yieldToEventLoop();
    }
  }
  return listing;
}

/** Where `path` leads, if that exists and lies under `root`. Nothing may be running in `root`. */
export function resolveInside(root: string, path: string): string | undefined {
  const real = unlessThrown(() => realpathSync.native(`${root}/${path}`));
  return real && `${real}/`.startsWith(`${realpathSync.native(root)}/`) ? real : undefined;
}

/** The bytes of a plain file under `root` that holds at most `maxBytes`. */
export function readInside(root: string, path: string, maxBytes: number): Buffer | undefined {
  const real = resolveInside(root, path);
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const fd = real && unlessThrown(() => openSync(real, constants.O_RDONLY | constants.O_NONBLOCK));
  if (typeof fd !== "number") return undefined;
  try {
    const stats = fstatSync(fd);
    return stats.isFile() && stats.size <= maxBytes ? readFileSync(fd) : undefined;
  } finally {
    closeSync(fd);
  }
}
