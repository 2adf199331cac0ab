import { setTimeout as sleep } from "node:timers/promises";
import type { Host } from "../domain/job.ts";
import { laneOf } from "../domain/job-protocol.ts";
import { providerOf } from "../trials/contender.ts";
import type { Workbench } from "../trials/context.ts";
import { PermanentError } from "../util/errors.ts";

export const WORKER_WAIT_MS = 15 * 60_000;
export const NO_WORKER =
  "No worker has taken jobs for 15 minutes. Start `benchgate worker` or make room on its disk, then run this again.";

/** Long enough for workers to find a restarted server, or to be restarted themselves. */
const LANE_WAIT_MS = 60_000;

/**
 * The host that will run every job of one assessment, so that both sides meet the same conditions. One that is resumed
 * keeps its `lane` if it can, since on any other its trials would not count and be paid for again.
 */
export async function chooseHost(
  bench: Workbench,
  models: string[],
  signal: AbortSignal,
  lane?: string,
): Promise<Host> {
  const refused = models.find((model) => !bench.allowsModel(model));
  if (refused)
    throw new PermanentError(
      `The operator does not allow the model ${refused}. Add it to BENCHGATE_ALLOWED_MODELS, or name another.`,
    );
  for (const start = Date.now(); Date.now() - start < WORKER_WAIT_MS; await sleep(200, undefined, { signal })) {
    const hosts = bench.dispatcher.fleet.lanes().map(({ host }) => host);
    const same = hosts.find((host) => laneOf(host) === lane);
    if (same) return same;
    if (lane && Date.now() - start < LANE_WAIT_MS) continue;
    // A worker that lacks a provider says which key is missing, when it is given a trial.
    const host = hosts.find(({ providers }) => models.every((model) => providerOf(model) in providers)) ?? hosts[0];
    if (host) return host;
  }
  throw new PermanentError(NO_WORKER);
}
