import type { Host } from "../domain/job.ts";
import type { GitRepository } from "../git/repository.ts";
import type { Dispatcher } from "../jobs/dispatcher.ts";
import type { Account } from "../store/schema.ts";
import type { Ceilings } from "../store/spend.ts";
import type { Store } from "../store/store.ts";
import type { Log } from "../util/log.ts";
import type { KeyedMutex } from "../util/mutex.ts";

/** What the operator allows, above any policy. */
export interface OperatorLimits {
  caps: Omit<Ceilings, "assessment">;
  allowsModel(model: string): boolean;
}

/** The parts that all assessments of one process share. */
export interface Workbench extends OperatorLimits {
  store: Store;
  dispatcher: Dispatcher;
  log: Log;
  repositoryOf(name: string): GitRepository;
  exclusive: KeyedMutex;
}

/** One assessment's, or experiment's, use of the workbench. */
export interface Run {
  bench: Workbench;
  account: Account;
  host: Host;
  signal: AbortSignal;
}
