import type { Assessment, AssessmentRequest, Stage } from "../domain/assessment.ts";
import type { Db } from "./schema.ts";

const UNFINISHED: Stage[] = ["building", "publishing", "benchmarking"];

export function isRunning({ stage }: Assessment): boolean {
  return UNFINISHED.includes(stage);
}

export async function saveAssessment(db: Db, assessment: Assessment): Promise<void> {
  const { id, repository, head, base, stage, startedAt } = assessment;
  const changing = { stage, record: JSON.stringify(assessment) };
  await db
    .insertInto("assessments")
    .values({ id, repository, head, base, started_at: startedAt, ...changing })
    .onConflict((conflict) => conflict.column("id").doUpdateSet(changing))
    .execute();
}

const records = (db: Db) => db.selectFrom("assessments").select("record").orderBy("started_at", "desc");
const parse = ({ record }: { record: string }): Assessment => JSON.parse(record);

export async function readAssessment(db: Db, id: string): Promise<Assessment | undefined> {
  return (await records(db).where("id", "=", id).execute()).map(parse)[0];
}

/** The newest assessment that has all the given values. */
export async function latestAssessment(
  db: Db,
  of: Partial<Pick<AssessmentRequest, "repository" | "head" | "base">>,
): Promise<Assessment | undefined> {
  const { repository, head, base } = of;
  const query = records(db).where((row) => row.and({ repository, head, base }));
  return (await query.limit(1).execute()).map(parse)[0];
}

export async function runningAssessments(db: Db): Promise<Assessment[]> {
  return (await records(db).where("stage", "in", UNFINISHED).execute()).map(parse);
}
