import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Gives `work` a new folder, and removes it afterwards. */
export async function withTempDir<T>(purpose: string, work: (dir: string) => Promise<T>): Promise<T> {
  const dir = await mkdtemp(join(tmpdir(), `benchgate-${purpose}-`));
  return work(dir).finally(() => rm(dir, { recursive: true, force: true }));
}
