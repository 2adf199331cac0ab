import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { CompiledQuery, Kysely, type Migration, Migrator, type SqliteDatabase, SqliteDialect } from "kysely";
import Libsql from "libsql";
import { InputError, messageOf } from "../util/errors.ts";
import { type BlobFolder, openBlobFolder } from "./blobs.ts";
import { type ClaimTables, claimTables } from "./claims.ts";
import { type PullTables, pullTables } from "./pulls/schema.ts";
import { type RelayTables, relayReadings, relayTables } from "./relays.ts";
import { type AssessmentTables, assessmentTables } from "./schema.ts";

export type Tables = AssessmentTables & ClaimTables & PullTables & RelayTables;
export type Db = Kysely<Tables>;

/** Applied in the order of their names. One that has been released is never edited. */
const MIGRATIONS: Record<string, Migration> = {
  "001-assessments": assessmentTables,
  "002-pulls": pullTables,
  "003-relays": relayTables,
  "004-claims": claimTables,
  "005-relay-readings": relayReadings,
};

/** The record of everything: one SQLite file and a folder of blobs. */
export interface Store {
  dir: string;
  db: Db;
  blobs: BlobFolder;
  close(): Promise<void>;
}

/**
 * Which writes reach the disk before they return. Results and charges are transactions, and a transaction takes all
 * earlier writes to the disk with it. That is enough where no worker outlives the machine's loss of power.
 */
type Synced = "every write" | "transactions";

export async function openStore(dir: string, synced: Synced = "every write"): Promise<Store> {
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const db: Db = new Kysely({
      dialect: new SqliteDialect({ database: openDatabase(join(dir, "benchgate.db"), synced) }),
    });
    const migrator = new Migrator({ db, provider: { getMigrations: async () => MIGRATIONS } });
    // Kysely does not make SQLite's migrations atomic by itself.
    await db.executeQuery(CompiledQuery.raw("begin"));
    const { error } = await migrator.migrateToLatest();
    await db.executeQuery(CompiledQuery.raw(error ? "rollback" : "commit"));
    if (error) throw error;
    return { dir, db, blobs: openBlobFolder(join(dir, "blobs")), close: () => db.destroy() };
  } catch (error) {
    const isDamaged = /^SQLITE_(NOTADB|CORRUPT)/.test(String(Object(error).code));
    const mend = isDamaged
      ? ". Restore benchgate.db from a backup, or move it away to start with no stored trials."
      : "";
    throw new InputError(`Cannot open the store in ${dir} (BENCHGATE_DATA_DIR): ${messageOf(error)}${mend}`);
  }
}

const MAX_STATEMENTS = 500;

/** Kysely prepares every query anew, and libsql frees a statement's native memory only when it is collected. */
function openDatabase(file: string, synced: Synced): SqliteDatabase {
  const database = new Libsql(file, { timeout: 10_000 });
  database.exec("pragma journal_mode = wal; pragma synchronous = full");
  let isSyncing = true;
  const syncFor = (text: string): void => {
    if (synced === "every write" || database.inTransaction || isSyncing === (text === "begin")) return;
    isSyncing = !isSyncing;
    database.exec(`pragma synchronous = ${isSyncing ? "full" : "normal"}`);
  };
  const prepared = new Map<string, ReturnType<SqliteDatabase["prepare"]>>();
  return {
    close: () => database.close(),
    prepare(text) {
      syncFor(text);
      if (prepared.size > MAX_STATEMENTS) prepared.clear();
      const known = prepared.get(text);
      if (known) return known;
      // A transaction that reads first cannot wait for another process's write lock, so each takes it at the start.
      const fresh = database.prepare<unknown[]>(text === "begin" ? "begin immediate" : text);
      const made = {
        reader: fresh.columns().length > 0,
        all: (values: readonly unknown[]) => fresh.all([...values]),
        // On a full disk SQLite has rolled back by itself, and its complaint at a second time would hide that cause.
        run: (values: readonly unknown[]) =>
          text === "rollback" && !database.inTransaction ? { changes: 0, lastInsertRowid: 0 } : fresh.run([...values]),
        iterate: (values: readonly unknown[]) => fresh.iterate([...values]),
      };
      prepared.set(text, made);
      return made;
    },
  };
}
