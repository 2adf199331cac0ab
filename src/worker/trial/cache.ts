/** Folders that are made once and then only read: unpacked builds, tasks and set-ups. */
import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { removeTree } from "../sandbox/folders.ts";
import { createSharing } from "./sharing.ts";

const HOUR_MS = 60 * 60 * 1000;
const UNUSED_FOR_MS = 72 * HOUR_MS;

type Fill = (folder: string, signal: AbortSignal) => Promise<void>;

/** The folder for `key`, filled first if it is not there. A failure is not kept. */
export type Cache = (key: string, signal: AbortSignal, fill: Fill) => Promise<string>;

/** Several workers may share `root`: a folder appears whole or not at all. */
export function openCache(root: string): Cache {
  mkdirSync(root, { recursive: true, mode: 0o700 });
  const share = createSharing<void>();
  let prunedAt = 0;

  return async (key, signal, fill) => {
    const folder = join(root, key);
    const now = new Date();
    if (!existsSync(folder)) await share(key, signal, (wanted) => make(root, folder, fill, wanted));
    utimesSync(folder, now, now);
    if (now.getTime() - prunedAt > HOUR_MS) {
      prunedAt = now.getTime();
      // Another worker may be pruning too, and what is missed now goes next time.
      prune(root).catch(() => {});
    }
    return folder;
  };
}

async function make(root: string, folder: string, fill: Fill, signal: AbortSignal): Promise<void> {
  const partial = join(root, `partial-${randomUUID()}`);
  mkdirSync(partial);
  try {
    await fill(partial, signal);
    if (!existsSync(folder)) renameSync(partial, folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  } finally {
    await removeTree(partial);
  }
}

async function prune(root: string): Promise<void> {
  for (const name of readdirSync(root)) {
    if (Date.now() - lstatSync(join(root, name)).mtimeMs < UNUSED_FOR_MS) continue;
    const doomed = join(root, `partial-${randomUUID()}`);
    renameSync(join(root, name), doomed);
    await removeTree(doomed);
  }
}
