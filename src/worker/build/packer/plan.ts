import { readFileSync, writeFileSync } from "node:fs";
import { digestOf } from "../../../domain/digest.ts";
import type { Tree } from "../../../domain/files.ts";
import { defaultBuild, type Manager, managersFor } from "../../../formats/recipe.ts";
import { readProject } from "../../../formats/workspaces.ts";
import { filesUnder } from "./files.ts";

export interface BuildPlan {
  command: string;
  managers: Manager[];
  /** The lockfile's digest. */
  lock?: string;
}

const workingFolder: Tree = {
  read: async (wanted) =>
    filesUnder(".", (path) => path.endsWith("node_modules"), false)
      .filter(wanted)
      .map((path) => ({ path, kind: "file", content: readFileSync(path) })),
};

export async function writePlan(output: string, agentPath: string, given: string | undefined): Promise<void> {
  const project = await readProject(workingFolder, agentPath);
  const command = given ?? (project ? defaultBuild(project) : "");
  const lock = project?.lockfile && digestOf(project.lockfile.content);
  writeFileSync(output, JSON.stringify({ command, managers: managersFor(project, command), lock } satisfies BuildPlan));
}
