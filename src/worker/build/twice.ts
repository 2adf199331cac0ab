import type { BuildResult, BuildSpec, JobContext } from "../../domain/job.ts";
import { differingFiles, listBuild } from "../../project/build-files.ts";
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
  const one = await listBuild(await context.blobs.path(first.build.digest));
  const other = await listBuild(await context.blobs.path(second.build.digest));
  return { result: second, differing: differingFiles(one, other) };
}
