/** The models that this worker is waiting for. All trials share one wait, so an outage is not sat through by each. */
import type { Outage } from "../../../domain/trial.ts";

export interface Outages {
  /** Notes a failure, and gives the time since which the model has been failing. */
  note(model: string, cause: string): number;
  end(model: string): void;
  /** The outage is listed for as long as `wait` lasts. */
  during<Result>(model: string, wait: Promise<Result>): Promise<Result>;
  list(): Outage[];
}

/** A failure after this long with none begins a new outage. */
const FORGOTTEN_AFTER_MS = 120_000;
/** A shorter one is not worth telling anybody of. */
const TOLD_AFTER_MS = 2000;

export function createOutages(patienceMs: number): Outages {
  const outages = new Map<string, { sinceMs: number; lastMs: number; cause: string }>();
  const waits = new Set<{ model: string }>();
  return {
    note(model, cause) {
      const [known, now] = [outages.get(model), Date.now()];
      const sinceMs = known && now - known.lastMs < FORGOTTEN_AFTER_MS ? known.sinceMs : now;
      outages.set(model, { sinceMs, lastMs: now, cause });
      return sinceMs;
    },
    end: (model) => void outages.delete(model),
    during(model, wait) {
      const entry = { model };
      waits.add(entry);
      return wait.finally(() => waits.delete(entry));
    },
    list: () =>
      [...outages].flatMap(([model, { sinceMs, cause }]) => {
        const isAwaited = [...waits].some((wait) => wait.model === model);
        return isAwaited && Date.now() - sinceMs >= TOLD_AFTER_MS
          ? [{ model, cause, untilMs: sinceMs + patienceMs }]
          : [];
      }),
  };
}
