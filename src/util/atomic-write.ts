import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";

/**
 * Writes a file in `folder` that gets its name only once it is whole and on the disk, so no reader meets a part of it.
 * `place` gives the file's path. It is asked after the write, since a name can depend on the content.
 */
export async function writeAtomically(
  folder: string,
  content: string | Uint8Array | AsyncIterable<Uint8Array>,
  place: (written: string) => string | Promise<string>,
): Promise<void> {
  const partial = join(folder, `partial-${randomUUID()}`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  try {
    await writeFile(partial, content, { flush: true });
    await rename(partial, await place(partial));
  } catch (error) {
    await rm(partial, { force: true });
    throw error;
  }
}
