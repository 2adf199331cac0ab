/** The models that this worker is waiting for. All trials share one wait, so an outage is not sat through by each. */
import type { Outage } from "../../../domain/trial.ts";

/** A failure after this long with none begins a new outage. It is twice the minute that a rate limit lasts. */
const FORGOTTEN_AFTER_MS = 120_000;
/** A shorter outage would be over before anybody had read about it. */
const LISTED_AFTER_MS = 2000;

interface Outages {
  /** Notes a failure, and returns the time since which the model has been failing. */
  note(model: string, cause: string): number;
  end(model: string): void;
  /** A model's outage is listed only while some call is waiting for it. */
  listDuring<Result>(model: string, wait: Promise<Result>): Promise<Result>;
  list(): Outage[];
}

export function createOutages(retryMs: number): Outages {
  const outages = new Map<string, { sinceMs: number; lastMs: number; cause: string }>();
  const waits = new Set<{ model: string }>();
  const isAwaited = (model: string): boolean => [...waits].some((wait) => wait.model === model);
  return {
    note(model: string, cause: string): number {
      const [known, now] = [outages.get(model), Date.now()];
      const sinceMs = known && now - known.lastMs < FORGOTTEN_AFTER_MS ? known.sinceMs : now;
      outages.set(model, { sinceMs, lastMs: now, cause });
      return sinceMs;
    },
    end: (model: string): void => void outages.delete(model),
    listDuring<Result>(model: string, wait: Promise<Result>): Promise<Result> {
      const entry = { model };
      waits.add(entry);
      return wait.finally(() => waits.delete(entry));
    },
    list: (): Outage[] =>
      [...outages]
        .filter(([model, { sinceMs }]) => isAwaited(model) && Date.now() - sinceMs >= LISTED_AFTER_MS)
        .map(([model, { sinceMs, cause }]) => ({ model, cause, untilMs: sinceMs + retryMs })),
  };
}
