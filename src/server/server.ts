import { setTimeout as sleep } from "node:timers/promises";
import { createCommits } from "../assessment/commits.ts";
import { WEBHOOK_PATH } from "./api/webhooks.ts";
import { type AppOptions, createApp } from "./app.ts";
import type { Listening } from "./listen.ts";
import { listen } from "./listen.ts";

/** Shutdown waits no longer for the App, since a first fetch of a large repository can outlast any supervisor. */
const DRAIN_MS = 10_000;

/** Serves the App on a socket. It listens first, because the App may need the port that the system chose. */
export async function startServer(options: AppOptions): Promise<Listening & { webhookUrl: string }> {
  const { settings, github } = options;
  const listening = await listen(async (request, env) => (await starting).fetch(request, env), settings);
  const { url } = listening;
  const starting = createApp(options, createCommits(github.repositoryOf), settings.publicUrl ?? url);
  const app = await starting;
  app.sweep();
  return {
    url,
    webhookUrl: `${url}${WEBHOOK_PATH}`,
    /** Answers the requests under way, and gives the App a few seconds to finish its writes. */
    async close(): Promise<void> {
      await listening.close();
      await Promise.race([app.close(), sleep(DRAIN_MS, undefined, { ref: false })]);
    },
  };
}
