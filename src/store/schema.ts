/** Times are milliseconds since 1970. Columns typed `Json` hold JSON text. libsql aborts on a boolean: bind 0 or 1. */
import { type Generated, type Kysely, type Migration, sql } from "kysely";

type Json = string;

/** Who pays for a job. */
export interface Account {
  assessment: string;
  repository: string;
  pull: number | null;
}

export interface AssessmentTables {
  assessments: {
    id: string;
    repository: string;
    head: string;
    base: string;
    stage: string;
    started_at: number;
    /** The whole Assessment. */
    record: Json;
  };
  /** One sequential test between two subjects. A subject is the digest of a build and its conditions. */
  comparisons: {
    id: Generated<number>;
    /** The digest of both subjects, the tasks and the rules. */
    key: string;
    base: string;
    head: string;
    /** The assessment that last worked on it; null once the test may not be continued. */
    assessment: string | null;
    created_at: number;
  };
  /** The evidence behind each target of an assessment. */
  targets: {
    assessment: string;
    name: string;
    comparison: number;
    /** The ids of the stored trials that were used, as `{base: number[], head: number[]}`. */
    stored: Json;
  };
  trials: {
    id: Generated<number>;
    /** The id of its job, which exists once the trial has been launched. */
    job: string;
    comparison: number;
    /** Empty once the trial may count for no other comparison. */
    subject: string;
    task: string;
    task_digest: string;
    /** The gate's TrialRequest, which names the side. */
    request: Json;
    /** The trial that first made the recording it is to replay, and when that was launched. */
    origin: number | null;
    origin_at: number | null;
    created_at: number;
  };
  jobs: Account & {
    id: string;
    state: "queued" | "running" | "done" | "dropped";
    spec: Json;
    token: string | null;
    /** How often it has been sent out. */
    attempts: number;
    reserved_usd: number;
    /** What the current claim has been charged so far, and so no longer reserves. */
    charged_usd: number;
    charged_tokens: number;
    /** The JobResult. */
    result: Json | null;
    finished_at: number | null;
  };
  /** All spend, that of trials which were cut short included. `day` is a UTC date. */
  ledger: Account & { day: string; usd: number; tokens: number };
}

export async function runStatements(db: Kysely<unknown>, statements: string[]): Promise<void> {
  for (const statement of statements) await sql.raw(statement).execute(db);
}

export const assessmentTables: Migration = {
  up: (db) =>
    runStatements(db, [
      `create table assessments (id text primary key, repository text not null, head text not null, base text not null,
        stage text not null, started_at integer not null, record text not null) strict`,
      "create index assessments_by_commit on assessments (repository, head, base)",
      "create index assessments_by_stage on assessments (stage)",
      `create table comparisons (id integer primary key, key text not null, base text not null, head text not null,
        assessment text, created_at integer not null) strict`,
      "create index comparisons_by_key on comparisons (key)",
      `create table targets (assessment text not null, name text not null, comparison integer not null,
        stored text not null, primary key (assessment, name)) strict`,
      `create table trials (id integer primary key, job text not null, comparison integer not null, subject text not null,
        task text not null, task_digest text not null, request text not null, origin integer, origin_at integer,
        created_at integer not null) strict`,
      "create index trials_by_comparison on trials (comparison)",
      "create index trials_by_subject on trials (subject)",
      `create table jobs (id text primary key, assessment text not null, repository text not null, pull integer,
        state text not null, spec text not null,
        token text, attempts integer not null, reserved_usd real not null, charged_usd real not null,
        charged_tokens real not null, result text, finished_at integer) strict`,
      "create index jobs_by_state on jobs (state, assessment)",
      `create table ledger (assessment text not null, repository text not null, pull integer, day text not null,
        usd real not null, tokens real not null, primary key (assessment, day)) strict`,
      "create index ledger_by_day on ledger (day)",
      "create index ledger_by_pull on ledger (repository, pull)",
    ]),
};
