import { NO_SPEND } from "../../domain/trial.ts";
import { createClock } from "./clock.ts";
import { agentEnvironment } from "./environment.ts";
import type { GatewaySession, SessionOptions, SessionReport, Stop } from "./gateway.ts";
import { listen } from "./listener.ts";
import { createMeter, type Meter, type MeterParts } from "./meter.ts";
import { readRecording } from "./replay/recording.ts";
import { createReplay } from "./replay/replay.ts";
import { accountOf } from "./settings.ts";

/** With no `reach`, the trial has no model, and the session is only its clock. */
export async function openSession(
  options: SessionOptions,
  reach: Pick<MeterParts, "targets" | "providers" | "price"> | undefined,
): Promise<GatewaySession> {
  let stop: (reason: Stop) => void = () => {};
  const stopped = new Promise<Stop>((resolve) => {
    stop = resolve;
  });
  const clock = createClock(() => stop("timeout"));
  const timing = { stopped, startClock: clock.start, elapsedS: clock.elapsedS };
  if (!reach) {
    const close = async (): Promise<SessionReport> => {
      clock.end();
      return { measures: { tokens: 0, costUsd: 0 }, paid: NO_SPEND, versions: [], refusals: [] };
    };
    return { ...timing, environment: () => ({}), close };
  }

  const { mask, places = {}, socketPath } = options;
  const origin = { places, account: accountOf(reach.targets) };
  const replay =
    options.replay &&
    createReplay(await readRecording(options.replay.recording), { ...origin, mask, calls: options.replay.calls });
  const meter = createMeter(options, { ...reach, clock, replay, origin, stop });
  const silence = createSilence(options, stop);
  const serve: Meter["serve"] = (incoming, outlet) => {
    silence.end();
    return meter.serve(incoming, outlet);
  };
  const listener = await listen({ ...meter, serve }, reach.targets, socketPath);
  let report: Promise<SessionReport> | undefined;
  return {
    ...timing,
    startClock(timeoutS) {
      clock.start(timeoutS);
      silence.start();
    },
    url: listener.url,
    environment: (baseUrl) => agentEnvironment(baseUrl, options.model ? reach.targets[0] : undefined),
    close() {
      clock.end();
      silence.end();
      listener.close();
      report ??= meter.close().then((told) => ({ ...told, refusals: [...told.refusals, ...silence.notes] }));
      return report;
    },
  };
}

/** An agent that looks for its provider elsewhere may retry without end. It is not given a task's whole time for that. */
function createSilence(
  { model, limits: { startSeconds } }: SessionOptions,
  stop: (reason: Stop) => void,
): { start(): void; end(): void; notes: string[] } {
  const notes: string[] = [];
  const clock = createClock(() => {
    notes.push(`No request came in the first ${startSeconds} s. The policy's limits.startSeconds raises that.`);
    stop("timeout");
  });
  return { start: () => void (model && startSeconds && clock.start(startSeconds)), end: clock.end, notes };
}
