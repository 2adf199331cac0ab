/** The real server, store, git, dispatcher and worker loop in one process, against the local GitHub. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type LocalGitHub, startGitHub } from "../demo/github/github.ts";
import type { MergeMethod } from "../demo/github/objects.ts";
import type { PullStory } from "../demo/github/pull-story.ts";
import { createAssessor } from "../src/assessment/assessor.ts";
import { createBuildDiffer } from "../src/assessment/build-diff.ts";
import { SILENT as log } from "../src/cli/local-worker.ts";
import { type Decided, isDecided } from "../src/domain/check.ts";
import { createDispatcher } from "../src/jobs/dispatcher.ts";
import { inProcessQueue } from "../src/jobs/queue/in-process.ts";
import { createGitHubAccess } from "../src/server/github/access.ts";
import { startServer } from "../src/server/server.ts";
import { serverSettingsFrom } from "../src/server/settings.ts";
import { latestAssessment } from "../src/store/assessments.ts";
import { pullRecords } from "../src/store/pulls/pulls.ts";
import { openStore, type Store } from "../src/store/store.ts";
import type { Executor } from "../src/worker/executor.ts";
import { workOnQueue } from "../src/worker/worker.ts";

const SLOTS = 20;
const POLL_MS = 10;
const PATIENCE_MS = 100_000;

export interface ChainServer {
  github: LocalGitHub;
  store: Store;
  /** Labels the pull request, and waits until its check shows a verdict. */
  assess(pull: PullStory): Promise<Decided>;
  /** Merges it whatever its check says, and waits until the server has seen that. */
  merge(pull: PullStory, method: MergeMethod): Promise<void>;
  close(): Promise<void>;
}

export async function startChainServer(executor: Executor): Promise<ChainServer> {
  const dir = await mkdtemp(join(tmpdir(), "benchgate-chain-"));
  const github = await startGitHub({ limits: { requestsAnHour: 1e6, writesAMinute: 1e6, writesAnHour: 1e6 } });
  const settings = serverSettingsFrom({
    ...github.env,
    HOST: "127.0.0.1",
    PORT: "0",
    BENCHGATE_REPOSITORIES: "acme/*",
  });
  const store = await openStore(dir);
  const queue = inProcessQueue();
  const dispatcher = createDispatcher(store, queue, log);
  const drain = await workOnQueue(queue, dispatcher.server, executor, SLOTS, log);
  const access = createGitHubAccess(settings, store);
  const shared = { store, dispatcher, repositoryOf: access.repositoryOf };
  const assessor = createAssessor({ ...shared, log, allowsModel: () => true, patienceMs: 0 });
  const diffBuilds = createBuildDiffer(shared);
  const server = await startServer({ settings, store, assessor, diffBuilds, github: access, log });
  github.webhooks.url = server.webhookUrl;

  async function until<T>(what: string, read: () => Promise<T | false>): Promise<T> {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const found = await read();
      if (found) return found;
    }
    throw new Error(`Waited in vain for ${what}`);
  }

  return {
    github,
    store,
    async assess(pull) {
      await pull.label();
      await pull.until(({ status, detailsUrl }) => status === "completed" && detailsUrl !== undefined, PATIENCE_MS);
      return until("a verdict", async () => {
        const assessment = await latestAssessment(store.db, { head: pull.head });
        return isDecided(assessment) && assessment;
      });
    },
    async merge(pull, method) {
      await pull.merge({ method, bypass: true });
      await until("the merge", async () => (await pullRecords(store.db, { head: pull.head })).length === 0);
    },
    async close() {
      await drain(0);
      await server.close();
      await assessor.close();
      dispatcher.close();
      await Promise.all([queue.close(), store.close(), github.close()]);
      await rm(dir, { recursive: true, force: true });
    },
  };
}
