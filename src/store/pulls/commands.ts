/** Commands are only ever added and answered, so they are also the record of who approved and accepted what. */
import type { AnsweredCommand, PullCommand, PullId } from "../../domain/pull.ts";
import type { Db } from "../schema.ts";
import { inBatch } from "./batch.ts";

/** In the order that they were given, whatever the order in which they arrived. */
const commands = (db: Db) => db.selectFrom("commands").select("record").orderBy("at").orderBy("id");
const parse = <T>({ record }: { record: string }): T => JSON.parse(record);

/** Does nothing for a command that is already there, since a webhook can be delivered twice. */
export async function addCommand(db: Db, command: PullCommand): Promise<void> {
  const { source, repository, number, head, kind, at } = command;
  const row = { source, repository, number, head, kind, at, record: JSON.stringify(command) };
  const insert = db.insertInto("commands").values(row);
  await inBatch(
    db,
    insert.onConflict((conflict) => conflict.doNothing()),
  );
}

export async function answerCommand(db: Db, command: AnsweredCommand): Promise<void> {
  const { source, head, answer } = command;
  const changes = { head, answer, record: JSON.stringify(command) };
  await inBatch(db, db.updateTable("commands").set(changes).where("source", "=", source));
}

export async function unansweredCommands(db: Db, { repository, number }: Partial<PullId> = {}): Promise<PullCommand[]> {
  const query = commands(db).where("answer", "is", null);
  return (await query.where((where) => where.and({ repository, number })).execute()).map(parse<PullCommand>);
}

/** The granted and the refused commands on a commit, from any pull request. */
export async function commandsOn(db: Db, repository: string, head: string): Promise<AnsweredCommand[]> {
  const query = commands(db).where((where) => where.and({ repository, head }));
  return (await query.where("answer", "!=", "ignored").execute()).map(parse<AnsweredCommand>);
}

export async function acceptancesIn(db: Db, repository: string): Promise<AnsweredCommand[]> {
  const query = commands(db).where((where) => where.and({ repository, kind: "accept", answer: "granted" }));
  return (await query.execute()).map(parse<AnsweredCommand>);
}
