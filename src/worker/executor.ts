/** Puts together the parts that run code, and sets them to work on a queue. */
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Host } from "../domain/job.ts";
import { type JobServer, laneOf } from "../domain/job-protocol.ts";
import type { Queue } from "../jobs/queue/queue.ts";
import type { Log } from "../util/log.ts";
import { createBuilder } from "./build/builder.ts";
import { createGateway } from "./gateway/gateway.ts";
import { gatewaySettingsFrom, providerUrls } from "./gateway/settings.ts";
import { probeModels } from "./probe.ts";
import { createPackages } from "./proxy/proxy.ts";
import { packageSettingsFrom } from "./proxy/settings.ts";
import { openSandbox } from "./sandbox/open.ts";
import { hasRoom } from "./sandbox/process/disk.ts";
import { createTrialRunner, type TrialRunner } from "./trial/runner.ts";
import { mostUsdToGrade } from "./trial/verify/judge.ts";
import { type Executor, startWorker, type Worker } from "./worker.ts";

/** `kind` is for local commands: no setting can name the sandbox `none`. */
export async function openExecutor(
  settings: { BENCHGATE_DATA_DIR: string; BENCHGATE_SANDBOX?: Host["sandbox"] },
  kind?: Host["sandbox"],
  env: NodeJS.ProcessEnv = process.env,
): Promise<Executor & Pick<TrialRunner, "checkTask">> {
  const cacheDir = join(settings.BENCHGATE_DATA_DIR, "cache");
  const [gatewaySettings, packageSettings] = [gatewaySettingsFrom(env), packageSettingsFrom(env)];
  const sandbox = await openSandbox(kind ?? settings.BENCHGATE_SANDBOX);
  const gateway = createGateway(gatewaySettings);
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
    backoff: gateway.backoff,
    hold: gateway.hold,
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
  workshop: Executor,
  desk: JobServer,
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
