-- A store that version 0.1.0 wrote, as `sqlite3 benchgate.db .dump` printed it, with the repository's path replaced.
-- Never edit it. It holds one run of `benchgate experiment --efforts low --repeats 1` on a suite of one task.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE IF NOT EXISTS "kysely_migration" ("name" varchar(255) not null primary key, "timestamp" varchar(255) not null);
INSERT INTO kysely_migration VALUES('001-assessments','2027-01-02T18:33:49.901Z');
INSERT INTO kysely_migration VALUES('002-pulls','2027-01-02T18:33:49.902Z');
INSERT INTO kysely_migration VALUES('003-relays','2027-01-02T18:33:49.903Z');
CREATE TABLE IF NOT EXISTS "kysely_migration_lock" ("id" varchar(255) not null primary key, "is_locked" integer default 0 not null);
INSERT INTO kysely_migration_lock VALUES('migration_lock',0);
CREATE TABLE assessments (id text primary key, repository text not null, head text not null, base text not null,
        stage text not null, started_at integer not null, record text not null) strict;
CREATE TABLE comparisons (id integer primary key, key text not null, base text not null, head text not null,
        assessment text, created_at integer not null) strict;
INSERT INTO comparisons VALUES(1,'ff72878b11d5723383f846b48e3319067f6648330bb37b6c8fa5032608fd1657','','','experiment-at-1798914830125',1798914830126);
CREATE TABLE targets (assessment text not null, name text not null, comparison integer not null,
        stored text not null, primary key (assessment, name)) strict;
CREATE TABLE trials (id integer primary key, job text not null, comparison integer not null, subject text not null,
        task text not null, task_digest text not null, request text not null, origin integer, origin_at integer,
        created_at integer not null) strict;
INSERT INTO trials VALUES(1,'trial-f900cd7e-e774-464b-8451-461f9f13663c',1,'0e1001e216a7aba9cd9ff183ad45bc2b5a160e2a76db91baf5f8610b211cfaf3','t1','9412e258759d3a9c47d5b252b91488f8710a7aa518833ed5405511e0767bbb19','{"side":"head","task":"t1","round":0,"arm":"control"}',NULL,NULL,1798914830130);
INSERT INTO trials VALUES(2,'trial-022b0cba-b0ba-4f30-b2f7-9b9b553b9c0f',1,'9f1207750713fdb3d402ecd69616511731fd767ad27ac25af3fc99187cbde1e7','t1','9412e258759d3a9c47d5b252b91488f8710a7aa518833ed5405511e0767bbb19','{"side":"head","task":"t1","round":0,"arm":"low"}',NULL,NULL,1798914830130);
CREATE TABLE jobs (id text primary key, assessment text not null, repository text not null, pull integer,
        state text not null, spec text not null,
        token text, attempts integer not null, reserved_usd real not null, charged_usd real not null,
        charged_tokens real not null, result text, finished_at integer) strict;
INSERT INTO jobs VALUES('build-f5106218928451157f5a669d48961a3a2c282ab677c41375fcf6fe6387798152','experiment','/acme/agent',NULL,'done','null','ab5dbbe0-5213-4919-abce-15d0374f7d69',1,0.0,0.0,0.0,'{"kind":"build","outcome":"built","build":{"digest":"4f3f2760ae257483e8c32537e8b761200e61b99eec4b480552395af21ec33697"},"log":"","deniedHosts":[]}',1798914830124);
INSERT INTO jobs VALUES('trial-f900cd7e-e774-464b-8451-461f9f13663c','experiment-1','/acme/agent',NULL,'done','null','1b4ea4f0-0ec3-4644-b7f5-f79ff59f7992',1,0.0,0.0,0.0,'{"kind":"trial","result":{"outcome":"passed","measures":{"durationS":0.008,"firstEditS":0.0023544921875},"paid":{"tokens":0,"usd":0},"ending":"exited","exitCode":0},"detail":"145e5cf5bfd7e68bbfbc7e30cc52b99ba965709ee760dac4333427c353c79cf1"}',1798914830169);
INSERT INTO jobs VALUES('trial-022b0cba-b0ba-4f30-b2f7-9b9b553b9c0f','experiment-1','/acme/agent',NULL,'done','null','219edfaf-579f-4f72-98a0-b722da834b08',1,0.0,0.0,0.0,'{"kind":"trial","result":{"outcome":"failed","measures":{"durationS":0.017},"paid":{"tokens":0,"usd":0},"ending":"exited","exitCode":0},"detail":"834b6564c6475deb2a6a64c507f9b48fe558500cfd4ac00ad096e837cb53a973"}',1798914830171);
CREATE TABLE ledger (assessment text not null, repository text not null, pull integer, day text not null,
        usd real not null, tokens real not null, primary key (assessment, day)) strict;
CREATE TABLE pulls (repository text not null, number integer not null, queue_branch text not null,
        head text not null, open integer not null, record text not null,
        primary key (repository, number, queue_branch)) strict;
CREATE TABLE commands (id integer primary key, source text not null unique, repository text not null,
        number integer not null, head text, kind text not null, answer text, at integer not null,
        record text not null) strict;
CREATE TABLE earlier_verdicts (repository text not null, head text not null, base text not null,
        record text not null, primary key (repository, head, base)) strict;
CREATE TABLE gated (repository text primary key) strict;
CREATE TABLE off_branch (repository text not null, assessment text not null, primary key (repository, assessment)) strict;
CREATE TABLE anchors (repository text primary key, sha text not null, at integer not null) strict;
CREATE TABLE merges (repository text not null, assessment text not null, at integer not null,
        primary key (repository, assessment)) strict;
CREATE TABLE watches (id integer primary key, repository text not null, record text not null) strict;
CREATE TABLE relays (ticket text primary key, assessment text not null, key text not null, repository text not null,
        workflow text not null, expires_at integer not null, tries integer not null, result text) strict;
CREATE INDEX assessments_by_commit on assessments (repository, head, base);
CREATE INDEX assessments_by_stage on assessments (stage);
CREATE INDEX comparisons_by_key on comparisons (key);
CREATE INDEX trials_by_comparison on trials (comparison);
CREATE INDEX trials_by_subject on trials (subject);
CREATE INDEX jobs_by_state on jobs (state, assessment);
CREATE INDEX ledger_by_day on ledger (day);
CREATE INDEX ledger_by_pull on ledger (repository, pull);
CREATE INDEX pulls_by_head on pulls (repository, head);
CREATE INDEX pulls_by_open on pulls (open);
CREATE INDEX commands_by_head on commands (repository, head);
CREATE INDEX commands_by_answer on commands (answer, repository, number);
CREATE INDEX watches_by_repository on watches (repository);
CREATE INDEX relays_by_key on relays (key);
COMMIT;
