import type { Generated, Migration } from "kysely";
import { runStatements } from "../schema.ts";

export interface PullTables {
  /** `queue_branch` is empty except for a merge group. `record` is the whole PullRecord. */
  pulls: { repository: string; number: number; queue_branch: string; head: string; open: number; record: string };
  /** `record` is the whole PullCommand. `answer` is null until the reconciler has dealt with it. */
  commands: {
    id: Generated<number>;
    source: string;
    repository: string;
    number: number;
    head: string | null;
    kind: string;
    answer: string | null;
    at: number;
    record: string;
  };
  /** The assessment whose verdict stood when another was started in its place. */
  earlier_verdicts: { repository: string; head: string; base: string; record: string };
  /** The repositories that have ever had a policy, and so may have checks. */
  gated: { repository: string };
  /** The assessments whose base is not known to be on the default branch. */
  off_branch: { assessment: string; repository: string };
  /** The automatic anchor of each default branch, and when it became that. */
  anchors: { repository: string; sha: string; at: number };
  /** The assessments of pull requests that were merged into the default branch, and when. */
  merges: { repository: string; assessment: string; at: number };
  /** Each assessment of a default branch against its anchor. `record` is the whole WatchRecord. */
  watches: { id: Generated<number>; repository: string; record: string };
}

export const pullTables: Migration = {
  up: (db) =>
    runStatements(db, [
      `create table pulls (repository text not null, number integer not null, queue_branch text not null,
        head text not null, open integer not null, record text not null,
        primary key (repository, number, queue_branch)) strict`,
      "create index pulls_by_head on pulls (repository, head)",
      "create index pulls_by_open on pulls (open)",
      `create table commands (id integer primary key, source text not null unique, repository text not null,
        number integer not null, head text, kind text not null, answer text, at integer not null,
        record text not null) strict`,
      "create index commands_by_head on commands (repository, head)",
      "create index commands_by_answer on commands (answer, repository, number)",
      `create table earlier_verdicts (repository text not null, head text not null, base text not null,
        record text not null, primary key (repository, head, base)) strict`,
      "create table gated (repository text primary key) strict",
      "create table off_branch (repository text not null, assessment text not null, primary key (repository, assessment)) strict",
      "create table anchors (repository text primary key, sha text not null, at integer not null) strict",
      `create table merges (repository text not null, assessment text not null, at integer not null,
        primary key (repository, assessment)) strict`,
      "create table watches (id integer primary key, repository text not null, record text not null) strict",
      "create index watches_by_repository on watches (repository)",
    ]),
};
