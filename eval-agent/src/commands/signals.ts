/** The exit code that shells use for a program ended by Ctrl-C. */
export const INTERRUPTED = 130;

/** Aborts on the first signal, so that the conversation is saved and children are ended. A second exits at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => (controller.signal.aborted ? process.exit(INTERRUPTED) : controller.abort());
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, stop);
  // Whoever was reading has gone, as after `| head`.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => controller.abort());
  return controller.signal;
}
