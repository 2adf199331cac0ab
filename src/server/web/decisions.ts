import type { Decisions } from "../../report/page-data/history.ts";
import { acceptancesIn } from "../../store/pulls/commands.ts";
import { offBranchAssessments } from "../../store/pulls/pulls.ts";
import { watchesOf } from "../../store/pulls/watches.ts";
import type { Parts } from "../parts.ts";

/** What the App adds to a repository's history. */
export async function decisionsOf({ db, assessor }: Parts, repository: string): Promise<Decisions> {
  const acceptances = (await acceptancesIn(db, repository)).map(
    async ({ number, head = "", base = "", by, reason, at }) => ({
      assessment: (await assessor.latest({ repository, head, base }))?.id,
      pull: number,
      by,
      reason,
      at,
    }),
  );
  return {
    acceptances: await Promise.all(acceptances),
    anchored: (await watchesOf(db, repository)).flatMap(({ assessment }) => assessment ?? []),
    elsewhere: await offBranchAssessments(db, repository),
  };
}
