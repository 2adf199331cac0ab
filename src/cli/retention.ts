import type { BlobFolder } from "../store/blobs.ts";
import { messageOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { HOUR_MS } from "../util/time.ts";

/** Removes the blobs that have gone unused for `days`, now and every hour. Returns what stops that. */
export function keepPruned(blobs: BlobFolder, days: number, log: Log): () => void {
  const prune = (): Promise<void> =>
    blobs.prune(days).then(
      (removed) => (removed > 0 ? log.info({ removed }, "removed old blobs") : undefined),
      (error) => log.warn({ error: messageOf(error) }, "could not remove old blobs"),
    );
  void prune();
  const timer = setInterval(prune, HOUR_MS);
  return () => clearInterval(timer);
}
