import { constants } from "node:os";
import type { Progress } from "./progress.ts";
import { openProgress } from "./progress.ts";

/** Resolves at the first SIGINT or SIGTERM, with the exit code that a shell would give. A second one ends the process. */
export function interruption(): Promise<number> {
  return new Promise((resolve) => {
    let heard = false;
    const hear = (signal: NodeJS.Signals): void => {
      const code = 128 + constants.signals[signal];
      if (heard) process.exit(code);
      heard = true;
      resolve(code);
    };
    process.on("SIGINT", hear).on("SIGTERM", hear);
  });
}

/** Runs what `start` starts until a signal comes, and then what `start` returned. */
export async function runUntilStopped(start: () => Promise<() => Promise<void>>): Promise<void> {
  const stopping = interruption();
  const stop = await start();
  await stopping;
  await stop();
}

/** Aborted by the first SIGINT or SIGTERM, which also sets the exit code. */
export function interruptSignal(): AbortSignal {
  const interrupted = new AbortController();
  void interruption().then((code) => {
    process.exitCode = code;
    interrupted.abort();
  });
  return interrupted.signal;
}

/** Runs `work` with a line of progress. If it fails because of SIGINT or SIGTERM, the result is nothing. */
export function untilInterrupted<T>(
  work: (signal: AbortSignal, progress: Progress) => Promise<T>,
): Promise<T | undefined> {
  const [signal, progress] = [interruptSignal(), openProgress()];
  return work(signal, progress)
    .catch((error) => (signal.aborted ? undefined : Promise.reject(error)))
    .finally(progress.clear);
}
