import type { Assessor } from "../assess/assessor.ts";
import type { Exclusive } from "../assess/workbench.ts";
import type { Log } from "../domain/log.ts";
import type { Db } from "../services/store/store.ts";
import type { BuildDiffs } from "./build-diffs.ts";
import type { Commits } from "./commits.ts";
import type { GitHubAccess } from "./github/access.ts";
import type { Memo } from "./memo.ts";
import type { ServerSettings } from "./settings.ts";

/** What the intake, the reconciler and the sweep share. */
export interface Parts {
  settings: ServerSettings;
  db: Db;
  assessor: Assessor;
  buildDiffs: BuildDiffs;
  github: GitHubAccess;
  commits: Commits;
  log: Log;
  /** Whether a commit has a policy at all, so that a repository with none is never cloned. */
  hasPolicy: Memo<boolean>;
  exclusive: Exclusive;
  /** An assessment's page. */
  pageOf(assessment: string): string;
}
