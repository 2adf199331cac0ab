import type { Assessment } from "../domain/assessment.ts";
import { findCheckout } from "../git/working-tree.ts";
import { latestAssessment, readAssessment } from "../store/assessments.ts";
import { openStore, type Store } from "../store/store.ts";
import { InputError } from "../util/errors.ts";
import { settingsFrom } from "./settings.ts";

/** Runs `work` on the assessment with this id, or with none on the latest of the repository that we are in. */
export async function withAssessment<T>(
  id: string | undefined,
  work: (store: Store, assessment: Assessment) => Promise<T>,
): Promise<T> {
  const store = await openStore(settingsFrom(process.env).BENCHGATE_DATA_DIR);
  try {
    return await work(store, await assessmentOf(store, id));
  } finally {
    await store.close();
  }
}

async function assessmentOf({ db, dir }: Store, id: string | undefined): Promise<Assessment> {
  if (id !== undefined) {
    const named = await readAssessment(db, id);
    if (!named) throw new InputError(`"${id}" is not the id of an assessment in ${dir} (BENCHGATE_DATA_DIR).`);
    return named;
  }
  const latest = await latestAssessment(db, { repository: (await findCheckout()).repository });
  if (!latest)
    throw new InputError(
      `${dir} holds no assessment of this repository. Run \`benchgate compare\` first, or give an assessment's id.`,
    );
  return latest;
}
