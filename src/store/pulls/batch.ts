import { setImmediate as nextTurn } from "node:timers/promises";
import type { Compilable } from "kysely";
import type { Db } from "../schema.ts";

const batches = new WeakMap<Db, { writes: Compilable[]; committed: Promise<void> }>();

/**
 * Resolves once `write` is on the disk. Each commit stops the whole process until the disk answers, so the writes of
 * one turn of the event loop share one: a slow disk then makes the batches larger, not the queue of webhooks longer.
 */
export function inBatch(db: Db, write: Compilable): Promise<void> {
  const open = batches.get(db);
  if (open) {
    open.writes.push(write);
    return open.committed;
  }
  const writes = [write];
  const committed = nextTurn().then(() => {
    batches.delete(db);
    return db.transaction().execute(async (transaction) => {
      for (const write of writes) await transaction.executeQuery(write);
    });
  });
  batches.set(db, { writes, committed });
  return committed;
}
