import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { BuildSpec } from "../../../domain/job.ts";
import { defaultBuild, type Manager, managersFor } from "../../../project/recipe.ts";
import { readProject } from "../../../project/workspaces.ts";
import { digestOf } from "../../../util/digest.ts";
import type { Tree } from "../../../util/files.ts";
import { filesUnder, textOf } from "./files.ts";
import { gapsInSource } from "./gaps.ts";
import { type LockedTarball, resolveTarballs } from "./npm-lock.ts";

export interface BuildPlan {
  command: string;
  managers: Manager[];
  /** The lockfile's digest. */
  lock?: string;
  tarballs: LockedTarball[];
  /** The variables from which the project's settings take a registry's credentials. */
  credentials: string[];
  /** To show if the command fails. */
  hints: string[];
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
    credentials: credentialVariables([".", project?.root.folder ?? "."]),
    hints: gapsInSource(),
  };
  writeFileSync(output, JSON.stringify(plan));
}

function credentialVariables(folders: string[]): string[] {
  const lines = folders
    .flatMap((folder) => [".npmrc", ".yarnrc.yml"].flatMap((name) => textOf(join(folder, name)).split("\n")))
    .filter((line) => /auth|password|username/i.test(line));
  return [...new Set(lines.join("\n").match(/(?<=\$\{)[a-z_]\w*(?=\})/gi))];
}
