import { readFileSync, writeFileSync } from "node:fs";
import { digestOf } from "../../../domain/digest.ts";
import type { Tree } from "../../../domain/files.ts";
import type { BuildSpec } from "../../../domain/job.ts";
import { defaultBuild, type Manager, managersFor } from "../../../formats/recipe.ts";
import { readProject } from "../../../formats/workspaces.ts";
import { filesUnder } from "./files.ts";
import { type LockedTarball, resolveTarballs } from "./npm-lock.ts";

export interface BuildPlan {
  command: string;
  managers: Manager[];
  /** The lockfile's digest. */
  lock?: string;
  tarballs: LockedTarball[];
}

const workingFolder: Tree = {
  read: async (wanted) =>
    filesUnder(".", (path) => path.endsWith("node_modules"), false)
      .filter(wanted)
      .map((path) => ({ path, kind: "file", content: readFileSync(path) })),
};

/** `scopes` have registries of their own. */
export async function writePlan(output: string, { path, build }: BuildSpec["agent"], scopes: string[]): Promise<void> {
  const project = await readProject(workingFolder, path);
  const command = build ?? (project ? defaultBuild(project) : "");
  const lockfile = project?.lockfile;
  const plan: BuildPlan = {
    command,
    managers: managersFor(project, command),
    lock: lockfile && digestOf(lockfile.content),
    tarballs: lockfile?.path.endsWith(".json") ? resolveTarballs(lockfile, scopes) : [],
  };
  writeFileSync(output, JSON.stringify(plan));
}
