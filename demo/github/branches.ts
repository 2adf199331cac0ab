import { hasRole, type Role } from "../../src/domain/policy/pull-rules.ts";
import type { GitHubState, Repository } from "./world.ts";

const NO_COMMIT = "0".repeat(40);

/** Throws where GitHub would not have offered the action to this person. */
export function requireRole(repository: Repository, login: string, least: Role): void {
  if (!hasRole(repository.roles.get(login), least))
    throw new Error(`${login} lacks the ${least} role in ${repository.name}`);
}

export function moveBranch(world: GitHubState, repository: Repository, branch: string, after: string): Promise<void> {
  const before = repository.branches.get(branch) ?? NO_COMMIT;
  repository.branches.set(branch, after);
  repository.pushedAt = world.now("tick");
  return world.emit("push", repository, "maintainer", {
    ref: `refs/heads/${branch}`,
    before,
    after,
    created: before === NO_COMMIT,
    deleted: false,
    forced: false,
    base_ref: null,
    compare: `${world.url}/${repository.name}/compare/${before}...${after}`,
    commits: [],
    head_commit: null,
    pusher: { name: "maintainer" },
  });
}
