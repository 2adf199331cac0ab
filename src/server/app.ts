import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Assessor } from "../assessment/assessor.ts";
import type { DiffBuilds } from "../assessment/build-diff.ts";
import type { Store } from "../store/store.ts";
import { messageOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { createKeyedMutex } from "../util/mutex.ts";
import { createMetrics, type Gauges } from "./api/metrics.ts";
import { createIntake } from "./api/webhooks.ts";
import { createWatcher } from "./branch-watch/watch.ts";
import type { GitHubAccess } from "./github/access.ts";
import { createMemo } from "./memo.ts";
import type { Parts } from "./parts.ts";
import { createBuildDiffs } from "./pulls/build-diffs.ts";
import type { Commits } from "./pulls/commits.ts";
import { createReconciler } from "./pulls/reconciler.ts";
import { createSweeper } from "./pulls/sweep.ts";
import type { ServerSettings } from "./settings.ts";
import { createWeb } from "./web/app.ts";
import { decisionsOf } from "./web/decisions.ts";

export interface AppOptions {
  settings: ServerSettings;
  store: Store;
  assessor: Assessor;
  diffBuilds: DiffBuilds;
  github: GitHubAccess;
  log: Log;
  /** Mounted at the root, after the App's own routes. Each limits the size of its own requests. */
  routes?: Hono[];
  gauges?: Gauges;
}

/** The GitHub App, apart from any socket. */
export interface App {
  fetch: Hono["fetch"];
  /** Sweeps now, and from then on by the clock. */
  sweep(): void;
  /** Resolves once there is nothing to do but wait. */
  idle(): Promise<void>;
  /** Lets the work under way end. The next start takes up the rest. */
  close(): Promise<void>;
}

export async function createApp(options: AppOptions, commits: Commits, publicUrl: string): Promise<App> {
  const { settings, store, assessor, github, log } = options;
  const parts: Parts = {
    settings,
    db: store.db,
    assessor,
    buildDiffs: createBuildDiffs(options.diffBuilds, store.db, log),
    github,
    commits,
    log,
    hasPolicy: createMemo(1000),
    exclusive: createKeyedMutex(),
    pageOf: (assessment) => `${publicUrl}/assessments/${assessment}`,
  };
  const watcher = createWatcher(parts);
  const reconciler = createReconciler(parts, watcher);
  const sweeper = createSweeper(parts, reconciler, watcher);
  const metrics = createMetrics(parts, {
    pulls_pending: { help: "Pull requests that are due to be looked at.", read: reconciler.size },
    build_diffs_pending: { help: "Pull requests whose builds are still to be compared.", read: parts.buildDiffs.size },
    ...options.gauges,
  });

  const http = new Hono()
    .route("/", await createIntake(parts, { reconciler, moved: sweeper.sweep, answered: metrics.webhookAnswered }))
    .get("/healthz", async (c) => {
      await store.db.selectFrom("pulls").select("number").limit(1).execute();
      return c.json({ status: "ok" });
    })
    .get("/metrics", async (c) =>
      c.text(await metrics.registry.metrics(), 200, { "content-type": metrics.registry.contentType }),
    )
    .onError((error, c) => {
      if (error instanceof HTTPException) return error.getResponse();
      log.error({ path: c.req.path, error: messageOf(error) }, "could not answer a request");
      return c.text("The server failed. Its log has the cause.", 500);
    });
  for (const routes of options.routes ?? []) http.route("/", routes);
  http.route(
    "/",
    createWeb({
      store,
      log,
      publicUrl,
      github: settings,
      visibilityOf: github.visibilityOf,
      decisionsOf: (repository) => decisionsOf(parts, repository),
    }),
  );

  return {
    fetch: http.fetch,
    sweep: () => sweeper.sweep(),
    idle: () => sweeper.idle().then(reconciler.idle).then(watcher.idle),
    async close() {
      metrics.close();
      await Promise.all([sweeper.close(), reconciler.close(), watcher.close(), parts.buildDiffs.close()]);
    },
  };
}
