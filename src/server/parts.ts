import type { Assessor } from "../assessment/assessor.ts";
import type { Db } from "../store/store.ts";
import type { Log } from "../util/log.ts";
import type { KeyedMutex } from "../util/mutex.ts";
import type { GitHubAccess } from "./github/access.ts";
import type { Memo } from "./memo.ts";
import type { BuildDiffs } from "./pulls/build-diffs.ts";
import type { Commits } from "./pulls/commits.ts";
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
  exclusive: KeyedMutex;
  /** An assessment's page. */
  pageOf(assessment: string): string;
}
