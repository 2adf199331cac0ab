/** Unpacked builds, tasks and set-ups. Each is made once for all the trials that wait for it, and removed when unused. */
import { randomUUID } from "node:crypto";
import { lstatSync, readdirSync, renameSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { sealedTree } from "../cache/sealed.ts";
import { removeTree } from "../sandbox/folders.ts";
import { createSharing } from "./sharing.ts";

const HOUR_MS = 60 * 60 * 1000;
const UNUSED_FOR_MS = 72 * HOUR_MS;

/** Writes a tree at `files`, which does not exist yet. */
export type Fill = (files: string, signal: AbortSignal) => Promise<void>;

/** The tree for `key`, filled first if it is missing or damaged. A failure is not kept. */
export type Cache = (key: string, signal: AbortSignal, fill: Fill) => Promise<string>;

/** Several workers may share `root`. */
export function openCache(root: string): Cache {
  const share = createSharing<string>();
  let prunedAt = 0;

  return async (key, signal, fill) => {
    const folder = join(root, key);
    const files = await share(key, signal, (wanted) => sealedTree(folder, (files) => fill(files, wanted)));
    const now = new Date();
    utimesSync(folder, now, now);
    if (now.getTime() - prunedAt > HOUR_MS) {
      prunedAt = now.getTime();
      // Another worker may be pruning too, and what is missed now goes next time.
      prune(root).catch(() => {});
    }
    return files;
  };
}

async function prune(root: string): Promise<void> {
  for (const name of readdirSync(root)) {
    if (Date.now() - lstatSync(join(root, name)).mtimeMs < UNUSED_FOR_MS) continue;
    const doomed = join(root, `partial-${randomUUID()}`);
    renameSync(join(root, name), doomed);
    await removeTree(doomed);
  }
}
