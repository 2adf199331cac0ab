import { setImmediate as nextTurn } from "node:timers/promises";
import type { Db } from "../store.ts";

interface Batch {
  writes: ((db: Db) => Promise<unknown>)[];
  committed: Promise<void>;
}

const batches = new WeakMap<Db, Batch>();

/**
 * Resolves once `write` is on the disk. Each commit stops the whole process until the disk answers, so the writes of
 * one turn of the event loop share one: a slow disk then makes the batches larger, not the queue of webhooks longer.
 */
export function inBatch(db: Db, write: Batch["writes"][number]): Promise<void> {
  const batch = batches.get(db) ?? openBatch(db);
  batch.writes.push(write);
  return batch.committed;
}

function openBatch(db: Db): Batch {
  const writes: Batch["writes"] = [];
  const committed = nextTurn().then(() => {
    batches.delete(db);
    return db.transaction().execute(async (transaction) => {
      for (const write of writes) await write(transaction);
    });
  });
  batches.set(db, { writes, committed });
  return { writes, committed };
}
