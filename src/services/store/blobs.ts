/** A folder of files named by their digest. A file's time is that of its last use, which is all that retention needs. */
import { createHash, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, existsSync, mkdirSync, utimesSync } from "node:fs";
import { readdir, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { DIGEST_PATTERN, type Digest, digestOf } from "../../domain/digest.ts";
import type { Blobs } from "../../domain/job.ts";

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export interface BlobFolder extends Blobs {
  /** Whether the blob is still kept. Asking counts as a use. */
  has(digest: Digest): boolean;
  putStream(chunks: Chunks): Promise<Digest>;
  /** Removes the blobs that have gone unused for `days`, and returns how many there were. */
  prune(days: number): Promise<number>;
}

export function openBlobFolder(dir: string): BlobFolder {
  mkdirSync(dir, { recursive: true, mode: 0o700 });

  function fileOf(digest: Digest): string {
    if (!DIGEST_PATTERN.test(digest)) throw new Error(`"${digest}" is not a digest`);
    return join(dir, digest);
  }

  function has(digest: Digest): boolean {
    const file = fileOf(digest);
    if (!existsSync(file)) return false;
    utimesSync(file, new Date(), new Date());
    return true;
  }

  /** A blob gets its name only once it is whole and on the disk. */
  async function putStream(chunks: Chunks): Promise<Digest> {
    const partial = join(dir, `partial-${randomUUID()}`);
    const hash = createHash("sha256");
    async function* hashed(): AsyncIterable<Uint8Array> {
      for await (const chunk of chunks) {
        hash.update(chunk);
        yield chunk;
      }
    }
    try {
      await pipeline(hashed, createWriteStream(partial, { flush: true }));
      const digest = hash.digest("hex");
      await rename(partial, fileOf(digest));
      return digest;
    } catch (error) {
      await rm(partial, { force: true });
      throw error;
    }
  }

  return {
    has,
    putStream,
    putFile: (path) => putStream(createReadStream(path, { highWaterMark: 1024 * 1024 })),
    async put(bytes) {
      const digest = digestOf(bytes);
      return has(digest) ? digest : putStream([bytes]);
    },
    async path(digest) {
      if (!has(digest)) throw new Error(`Blob ${digest} is no longer kept`);
      return fileOf(digest);
    },
    async prune(days) {
      const time = Date.now() - days * 86_400_000;
      let removed = 0;
      for (const name of await readdir(dir)) {
        const stats = await stat(join(dir, name)).catch(() => undefined);
        if (!stats || stats.mtimeMs >= time) continue;
        await rm(join(dir, name), { force: true });
        removed += 1;
      }
      return removed;
    },
  };
}
