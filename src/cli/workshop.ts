/** Puts together the parts that run code, and sets them to work on a queue. */
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type JobDesk, laneOf } from "../domain/desk.ts";
import type { Host } from "../domain/job.ts";
import type { Log } from "../domain/log.ts";
import type { Queue } from "../services/queue/queue.ts";
import { createBuilder } from "../worker/build/builder.ts";
import { createGateway } from "../worker/gateway/gateway.ts";
import { createPackages } from "../worker/gateway/packages/packages.ts";
import { packageSettingsFrom } from "../worker/gateway/packages/settings.ts";
import { gatewaySettingsFrom, providerUrls } from "../worker/gateway/settings.ts";
import { startWorker, type Worker, type Workshop } from "../worker/jobs.ts";
import { probeModels } from "../worker/probe.ts";
import { hasRoom } from "../worker/sandbox/disk.ts";
import { openSandbox } from "../worker/sandbox/open.ts";
import { mostUsdToGrade } from "../worker/trial/judge.ts";
import { createTrialRunner, type TrialRunner } from "../worker/trial/runner.ts";
import type { Settings } from "./settings.ts";

/** `kind` is for local commands: no setting can name the sandbox `none`. */
export async function openWorkshop(
  settings: Settings,
  kind?: Host["sandbox"],
  env: NodeJS.ProcessEnv = process.env,
): Promise<Workshop & Pick<TrialRunner, "checkTask">> {
  const cacheDir = join(settings.BENCHGATE_DATA_DIR, "cache");
  const [gatewaySettings, packageSettings] = [gatewaySettingsFrom(env), packageSettingsFrom(env)];
  const sandbox = await openSandbox(kind ?? settings.BENCHGATE_SANDBOX);
  const holds = new Map<string, number>();
  const gateway = createGateway(gatewaySettings, {
    onBackoff: (provider, untilMs) => void holds.set(provider, untilMs),
  });
  const packages = createPackages(packageSettings, cacheDir);
  const builder = createBuilder({ sandbox, packages, cacheDir });
  const trials = createTrialRunner({ sandbox, gateway, packages, cacheDir });
  return {
    host: {
      sandbox: sandbox.kind,
      containerImage: (sandbox.kind === "container" && env.BENCHGATE_CONTAINER_IMAGE) || undefined,
      containerNetwork: env.BENCHGATE_CONTAINER_NETWORK?.replace(/^none$/, "") || undefined,
      platform: `${process.platform}-${process.arch}`,
      nodeMajor: Number.parseInt(process.versions.node, 10),
      providers: providerUrls(gatewaySettings),
    },
    runBuild: builder.runBuild,
    runTrial: trials.runTrial,
    unmetNeeds: trials.unmetNeeds,
    mostUsdToGrade: (judge, task) => mostUsdToGrade(gateway, judge, task),
    probe: (spec, context) => probeModels(gateway, spec, context),
    outages: gateway.outages,
    checkTask: trials.checkTask,
    backoff: () =>
      Object.fromEntries(
        [...holds].filter(([, until]) => until > Date.now()).map(([name, until]) => [name, until - Date.now()]),
      ),
    hold(backoff) {
      for (const [provider, ms] of Object.entries(backoff)) gateway.holdUntil(provider, Date.now() + ms);
    },
    async close() {
      await trials.close();
      await gateway.close();
    },
  };
}

/**
 * Draining the worker that this returns also closes the workshop. Given its `dataDir` it waits out a full disk, which
 * suits a daemon; a local command is better off failing.
 */
export async function employ(
  workshop: Workshop,
  desk: JobDesk,
  queue: Queue,
  slots: number,
  log: Log,
  dataDir?: string,
): Promise<Pick<Worker, "drain">> {
  const folders = dataDir ? [dataDir, tmpdir()] : [];
  const worker = await startWorker(desk, workshop, slots, log, () => folders.find((folder) => !hasRoom(folder)));
  const consumer = queue.consume(laneOf(workshop.host), slots, worker.handle);
  return {
    async drain(graceMs) {
      await consumer.stop();
      await worker.drain(graceMs);
      await workshop.close();
    },
  };
}
