import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { CompiledQuery, Kysely, Migrator, type SqliteDatabase, SqliteDialect } from "kysely";
import Libsql from "libsql";
import { InputError, messageOf } from "../util/errors.ts";
import { type BlobFolder, openBlobFolder } from "./blobs.ts";
import { MIGRATIONS } from "./migrations.ts";
import type { Db } from "./schema.ts";

/** The record of everything: one SQLite file and a folder of blobs. */
export interface Store {
  dir: string;
  db: Db;
  blobs: BlobFolder;
  close(): Promise<void>;
}

export async function openStore(dir: string): Promise<Store> {
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const db: Db = new Kysely({ dialect: new SqliteDialect({ database: openDatabase(join(dir, "benchgate.db")) }) });
    const migrator = new Migrator({ db, provider: { getMigrations: async () => MIGRATIONS } });
    // Kysely does not make SQLite's migrations atomic by itself.
    await db.executeQuery(CompiledQuery.raw("begin"));
    const { error } = await migrator.migrateToLatest();
    await db.executeQuery(CompiledQuery.raw(error ? "rollback" : "commit"));
    if (error) throw error;
    return { dir, db, blobs: openBlobFolder(join(dir, "blobs")), close: () => db.destroy() };
  } catch (error) {
    const isDamaged = /^SQLITE_(NOTADB|CORRUPT)/.test(String(Object(error).code));
    const fix = isDamaged
      ? ". Restore benchgate.db from a backup, or move it away to start with no stored trials."
      : "";
    throw new InputError(`Cannot open the store in ${dir} (BENCHGATE_DATA_DIR): ${messageOf(error)}${fix}`);
  }
}

const MAX_STATEMENTS = 500;

/** Kysely prepares every query anew, and libsql frees a statement's native memory only when it is collected. */
function openDatabase(file: string): SqliteDatabase {
  const database = new Libsql(file, { timeout: 10_000 });
  database.exec("pragma journal_mode = wal; pragma synchronous = full");
  const prepared = new Map<string, ReturnType<SqliteDatabase["prepare"]>>();
  return {
    close: () => database.close(),
    prepare(text) {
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
