import { sql } from "kysely";
import { expect, it, vi } from "vitest";
import { createAssessor } from "../../src/assessment/assessor.ts";
import { readAssessment } from "../../src/store/assessments.ts";
import { closers, jobServer, log } from "./job-server.ts";

const REQUEST = { repository: "acme/agent", head: "head", base: "base", exam: "exam" };

/** An assessment whose clone lacks its commits, as after a restore, and whose remote never answers. */
async function stuck() {
  const { store } = await jobServer();
  const fetch = vi.fn(() => new Promise(() => {}));
  const assessor = createAssessor({ store, log, repositoryOf: () => ({ remote() {}, fetch }) });
  closers.push(assessor.close);
  const { id } = await assessor.start(REQUEST, { policy: { budget: {} } });
  return { store, fetch, assessor, id };
}

it("cancels without waiting for an outside system that hangs", async () => {
  const { store, fetch, assessor, id } = await stuck();
  expect(fetch).toHaveBeenCalledWith(["head", "base", "exam"]);
  await assessor.cancel(id);
  expect((await readAssessment(store.db, id)).stage).toBe("cancelled");
});

it("goes on when a cancel cannot be stored", async () => {
  const { store, fetch, assessor, id } = await stuck();
  await sql`pragma query_only = on`.execute(store.db);
  await expect(assessor.cancel(id)).rejects.toThrow("readonly");
  expect(fetch).toHaveBeenCalledTimes(2);
});
