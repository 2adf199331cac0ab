/** Copies a tree, and tells whether one has changed. Links are not followed, and names need not be UTF-8. */
import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { Digest } from "../../util/digest.ts";
import { digestOfFileSync, stampOf } from "../../util/file-checks.ts";
import { execute } from "../sandbox/folders.ts";

/** Trees are walked with synchronous calls, which are faster. This many of them hold up other work for a few ms. */
export const ENTRIES_BETWEEN_YIELDS = 250;

/** Copies a file or folder to `to`, which must not exist. It keeps modes, times and owners, and links stay links. */
export async function copyTree(from: string, to: string, signal?: AbortSignal): Promise<void> {
  // Node's `fs.cp` keeps no owners, nor the times of folders and links.
  await execute("cp", ["-RPp", "--", from, to], { signal });
}

/** It reads no file, and differs after any change to the tree. A copy of the tree has another stamp. */
export function stampOfTree(root: string): Promise<Digest> {
  return hashEntries(root, stampOf);
}

/** It reads every file, and is the same for a copy of the tree. Pipes, sockets and devices are left out. */
export function digestOfTree(root: string): Promise<Digest> {
  return hashEntries(root, (stats, path) => {
    if (stats.isSymbolicLink()) return `link ${readlinkSync(path, "hex")}`;
    if (stats.isFile()) return `${stats.mode & 0o777} ${digestOfFileSync(path)}`;
    return stats.isDirectory() ? `${stats.mode & 0o777}` : undefined;
  });
}

/** Names are held as Latin-1, which keeps every byte. An entry that cannot be read is described by the reason. */
async function hashEntries(
  root: string,
  describe: (stats: Stats, path: Buffer) => string | undefined,
): Promise<Digest> {
  const hash = createHash("sha256");
  const start = Buffer.from(root).toString("latin1");
  const entries = [""];
  for (const [index, entry] of entries.entries()) {
    const path = Buffer.from(start + entry, "latin1");
    let description: string | undefined;
    try {
      const stats = lstatSync(path);
      description = describe(stats, path);
      if (stats.isDirectory()) for (const name of readdirSync(path, "latin1").sort()) entries.push(`${entry}/${name}`);
    } catch (error) {
      description = `${description} ${(error as NodeJS.ErrnoException).code}`;
    }
    if (description) hash.update(`${entry}\0${description}\0`);
    if ((index + 1) % ENTRIES_BETWEEN_YIELDS === 0) await yieldToEventLoop();
  }
  return hash.digest("hex");
}
