import { readFile } from "node:fs/promises";
import type { TrialDetail } from "../domain/job.ts";
import type { Digest } from "../util/digest.ts";
import type { Store } from "./store.ts";

/** Nothing for a trial that left no detail, or whose detail is damaged or was removed by retention. */
export async function readDetail({ blobs }: Store, digest: Digest | undefined): Promise<TrialDetail | undefined> {
  if (!digest || (await blobs.missing([digest])).length > 0) return undefined;
  return JSON.parse(await readFile(await blobs.path(digest), "utf8"));
}
