/** What a registry answered, on disk. Only the gateway writes here, and only what came from the URL that names it. */
import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";

const MAX_BYTES = 10 * 1024 ** 3;

/** Whether `file` is there, and was saved at or after `since`. */
export async function isFresh(file: string, since: number): Promise<boolean> {
  const found = await stat(file).catch(() => undefined);
  return found !== undefined && found.mtimeMs >= since;
}

/** A download that breaks off leaves nothing. */
export async function save(file: string, body: AsyncIterable<Uint8Array>): Promise<void> {
  const partial = `${file}.${randomUUID()}`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  try {
    await pipeline(body, createWriteStream(partial));
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
}

/** Removes the oldest files of a folder that has grown past its limit. */
export async function prune(dir: string): Promise<void> {
  const files = await Promise.all(
    (await readdir(dir).catch(() => [])).map(async (name) => {
      const { size, mtimeMs } = await stat(join(dir, name)).catch(() => ({ size: 0, mtimeMs: 0 }));
      return { name, size, mtimeMs };
    }),
  );
  let kept = 0;
  for (const { name, size } of files.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
    kept += size;
    if (kept > MAX_BYTES) await rm(join(dir, name), { force: true });
  }
}
