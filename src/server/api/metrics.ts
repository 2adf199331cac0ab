/** Prometheus metrics. Anyone who can reach the server can read them, so no label names a repository or a person. */
import { Hono } from "hono";
import { Counter, Gauge, Registry } from "prom-client";
import type { Assessor } from "../../assessment/assessor.ts";
import { runningAssessments } from "../../store/assessments.ts";
import type { Db } from "../../store/schema.ts";
import type { GitHubAccess } from "../github/access.ts";
import { WEBHOOK_PATH } from "./webhooks.ts";

/** A figure that is read at each scrape. Its name gets the prefix `benchgate_`. */
export type Gauges = Record<string, { help: string; read(): number | Promise<number> }>;

type Metrics = { routes: Hono; close(): void };

export function createMetrics(db: Db, github: GitHubAccess, assessor: Assessor, more: Gauges): Metrics {
  const registry = new Registry();
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name: `benchgate_${name}_total`, help, labelNames, registers: [registry] });
  const webhooks = counter("webhooks", "Webhooks, by the status of our answer.", "status");
  const requests = counter("github_requests", "Requests to GitHub. Status 0 is no answer.", "method", "status");
  const verdicts = counter("verdicts", "Assessments that ended, by verdict.", "verdict");

  const gauges: Gauges = {
    assessments_running: { help: "Assessments under way.", read: async () => (await runningAssessments(db)).length },
    resident_memory_bytes: { help: "The server's resident memory.", read: () => process.memoryUsage.rss() },
    ...more,
  };
  for (const [name, { help, read }] of Object.entries(gauges))
    new Gauge({
      name: `benchgate_${name}`,
      help,
      registers: [registry],
      async collect() {
        this.set(await read());
      },
    });

  const countRequest = (method: string, status: number): void => requests.inc({ method, status });
  github.answers.on("answer", countRequest);
  const unsubscribe = assessor.onChange(({ stage, verdict }) => {
    if (verdict || stage === "cancelled") verdicts.inc({ verdict: verdict?.verdict ?? stage });
  });
  return {
    routes: new Hono()
      .post(WEBHOOK_PATH, (c, next) => next().then(() => webhooks.inc({ status: c.res.status })))
      .get("/metrics", async (c) => c.text(await registry.metrics(), 200, { "content-type": registry.contentType })),
    close(): void {
      github.answers.off("answer", countRequest);
      unsubscribe();
    },
  };
}
