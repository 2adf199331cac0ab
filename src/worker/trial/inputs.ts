/** A trial's build and task, unpacked into the cache. */
import { lutimesSync, mkdirSync } from "node:fs";
import type { Digest } from "../../domain/digest.ts";
import type { JobContext } from "../../domain/job.ts";
import { unpack } from "../../formats/archive.ts";
import { handOver } from "../sandbox/folders.ts";
import type { Workshop } from "./scene.ts";
import { listTree } from "./tree.ts";

/** An agent that lists its files sees the same times on every worker. */
const FILE_TIME = new Date("2020-01-01T00:00:00Z");

export function unpackedBuild(workshop: Workshop, digest: Digest, context: JobContext): Promise<string> {
  return unpacked(workshop, `build-${digest}`, context, async (files) =>
    unpack(await context.blobs.path(digest), files),
  );
}

/** It always has a `workspace`. */
export function unpackedTask(workshop: Workshop, digest: Digest, context: JobContext): Promise<string> {
  return unpacked(workshop, `task-${digest}`, context, async (files) => {
    await unpack(await context.blobs.path(digest), files);
    mkdirSync(`${files}/workspace`, { recursive: true });
    for (const path of (await listTree(files)).keys()) lutimesSync(`${files}/${path}`, FILE_TIME, FILE_TIME);
  });
}

/** The cache keeps its own time on each of its folders, so files go one level down. */
export async function unpacked(
  { cache, sandbox }: Workshop,
  key: string,
  { signal }: JobContext,
  fill: (files: string, signal: AbortSignal) => Promise<void>,
): Promise<string> {
  const folder = await cache(`${key}-${sandbox.owner ?? "own"}`, signal, async (partial, wanted) => {
    await fill(`${partial}/files`, wanted);
    await handOver(`${partial}/files`, sandbox.owner);
  });
  return `${folder}/files`;
}
