import { setTimeout as sleep } from "node:timers/promises";
import { WEBHOOK_PATH } from "./api/webhooks.ts";
import { type App, type AppOptions, createApp } from "./app.ts";
import { listen } from "./listen.ts";
import { createCommits } from "./pulls/commits.ts";

/** A first fetch of a large repository can take longer than any supervisor waits. */
const DRAIN_MS = 10_000;

export interface Server extends Pick<App, "idle" | "sweep"> {
  url: string;
  webhookUrl: string;
  /** Answers the requests under way, and gives the reconciler a few seconds to finish its writes. */
  close(): Promise<void>;
}

export async function startServer(options: AppOptions): Promise<Server> {
  const { settings, github } = options;
  const listening = await listen(async (request, env) => (await starting).fetch(request, env), settings);
  const { url } = listening;
  const starting = createApp(options, createCommits(github.repositoryOf), settings.publicUrl ?? url);
  const app = await starting;
  app.sweep();
  return {
    url,
    webhookUrl: `${url}${WEBHOOK_PATH}`,
    idle: app.idle,
    sweep: app.sweep,
    async close() {
      await listening.close();
      await Promise.race([app.close(), sleep(DRAIN_MS, undefined, { ref: false })]);
    },
  };
}
