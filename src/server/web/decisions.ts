import type { Decisions } from "../../report/page-data/history.ts";
import { latestAssessment } from "../../store/assessments.ts";
import { acceptancesIn } from "../../store/pulls/commands.ts";
import { offBranchAssessments } from "../../store/pulls/pulls.ts";
import { watchesOf } from "../../store/pulls/watches.ts";
import type { Db } from "../../store/schema.ts";

/** What a repository's history shows besides its assessments: the acceptances, and each assessment's branch. */
export async function readDecisions(db: Db, repository: string): Promise<Decisions> {
  const acceptances: Decisions["acceptances"] = [];
  for (const { number, head = "", base = "", by, reason, at } of await acceptancesIn(db, repository)) {
    const assessment = await latestAssessment(db, { repository, head, base });
    acceptances.push({ assessment: assessment?.id, pull: number, by, reason, at });
  }
  return {
    acceptances,
    anchored: (await watchesOf(db, repository)).flatMap(({ assessment }) => assessment ?? []),
    elsewhere: await offBranchAssessments(db, repository),
  };
}
