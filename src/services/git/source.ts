import type { Agent } from "../../domain/agent.ts";
import { isWithin } from "../../domain/paths.ts";
import { packFiles } from "../../formats/archive.ts";
import type { GitRepository } from "./repository.ts";

/** A commit as a tar for its build, less the folders in `without`. */
export async function sourceOf(
  repository: GitRepository,
  commit: string,
  without: string[],
  _agent: Pick<Agent, "lfs" | "submodules">,
): Promise<Buffer> {
  return packFiles(await repository.tree(commit).read((path) => !without.some((folder) => isWithin(folder, path))));
}
