import { createHash } from "node:crypto";
import type { BuildResult, BuildSpec, JobContext } from "../../domain/job.ts";
import { readTar } from "../../formats/archive.ts";
import type { Builder } from "./builder.ts";

export interface BuiltTwice {
  /** The first build that went wrong, or else the second. */
  result: BuildResult;
  /** The files that are not the same in both. Any at all means that equal code will not find its stored trials. */
  differing: string[];
}

export async function buildTwice({ runBuild }: Builder, spec: BuildSpec, context: JobContext): Promise<BuiltTwice> {
  const first = await runBuild(spec, context);
  if (first.outcome !== "built") return { result: first, differing: [] };
  // A stamp in whole seconds would hide in two quick builds.
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const second = await runBuild(spec, context);
  if (second.outcome !== "built") return { result: second, differing: [] };
  const one = await fingerprints(await context.blobs.path(first.build.digest));
  const other = await fingerprints(await context.blobs.path(second.build.digest));
  const paths = new Set([...one.keys(), ...other.keys()]);
  return { result: second, differing: [...paths].filter((path) => one.get(path) !== other.get(path)).sort() };
}

async function fingerprints(tarPath: string): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  await readTar(tarPath, ({ path, kind, target = "" }) => {
    const hash = createHash("sha256").update(kind).update(target);
    return { write: (chunk) => hash.update(chunk), end: () => found.set(path, hash.digest("hex")) };
  });
  return found;
}
