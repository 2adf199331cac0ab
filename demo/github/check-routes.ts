/** Check runs, with the limits that GitHub enforces and its schemas leave out. */
import { type Context, Hono } from "hono";
import { z } from "zod";
import { asInstallation, found, refuse, repositoryAt } from "./auth.ts";
import { pageOf } from "./paging.ts";
import { checkRunShape } from "./pull-shapes.ts";
import type { CheckRun, GitHubState } from "./world.ts";

const MAX_RUNS_A_NAME = 1000;

const text = z.string().refine((value) => Buffer.byteLength(value) <= 65_535, "Only 65535 bytes are allowed");

const changeSchema = z.object({
  status: z.enum(["queued", "in_progress", "completed"]).optional(),
  conclusion: z
    .enum(["action_required", "cancelled", "failure", "neutral", "success", "skipped", "timed_out"])
    .optional(),
  external_id: z.string().optional(),
  details_url: z.url().optional(),
  output: z
    .object({
      title: z.string().min(1),
      summary: text,
      annotations: z
        .array(z.object({ path: z.string().min(1), start_line: z.int().positive(), message: text }))
        .max(50)
        .default([]),
    })
    .optional(),
  actions: z
    .array(z.object({ label: z.string().max(20), description: z.string().max(40), identifier: z.string().max(20) }))
    .max(3)
    .optional(),
});

const creationSchema = changeSchema.extend({ name: z.string().min(1), head_sha: z.string().regex(/^[0-9a-f]{40}$/) });

export function checkRoutes(world: GitHubState): Hono {
  const allowed = asInstallation(world, "checks");
  return new Hono()
    .basePath("/repos/:owner/:repo")
    .post("/check-runs", allowed, async (c) => {
      const repository = repositoryAt(world, c);
      const { name, head_sha: head, ...change } = await bodyOf(c, creationSchema);
      const blank = { id: world.nextId(), status: "queued", annotations: [], actions: [], startedAt: world.now() };
      const run = changed(world, { ...blank, name, head }, change);
      const namesakes = repository.checkRuns.filter((other) => other.name === name && other.head === head);
      if (namesakes.length >= MAX_RUNS_A_NAME)
        repository.checkRuns = repository.checkRuns.filter((other) => other !== namesakes[0]);
      repository.checkRuns.push(run);
      return c.json(checkRunShape(world, repository, run), 201);
    })
    .patch("/check-runs/:id", allowed, async (c) => {
      const repository = repositoryAt(world, c);
      const run = found(repository.checkRuns.find(({ id }) => id === Number(c.req.param("id"))));
      return c.json(checkRunShape(world, repository, changed(world, run, await bodyOf(c, changeSchema))));
    })
    .get("/commits/:sha/check-runs", allowed, (c) => {
      const repository = repositoryAt(world, c);
      const { check_name: name, filter } = c.req.query();
      const all = repository.checkRuns.filter(
        (run) => run.head === c.req.param("sha") && run.name === (name ?? run.name),
      );
      const runs = filter === "all" ? all : [...new Map(all.map((run) => [run.name, run])).values()];
      const check_runs = pageOf(c, runs.reverse()).map((run) => checkRunShape(world, repository, run));
      return c.json({ total_count: runs.length, check_runs });
    });
}

async function bodyOf<Schema extends z.ZodType>(c: Context, schema: Schema): Promise<z.output<Schema>> {
  const parsed = schema.safeParse(await c.req.json());
  return parsed.success ? parsed.data : refuse(422, `Invalid request. ${z.prettifyError(parsed.error)}`);
}

/** A completed run stays completed, and annotations are added to those that it has. */
function changed(world: GitHubState, run: CheckRun, change: z.output<typeof changeSchema>): CheckRun {
  if (change.status === "completed" && !change.conclusion) refuse(422, "A completed run needs a conclusion");
  if (change.conclusion) Object.assign(run, { conclusion: change.conclusion, completedAt: world.now() });
  run.status = run.conclusion ? "completed" : (change.status ?? run.status);
  run.externalId = change.external_id ?? run.externalId;
  run.detailsUrl = change.details_url ?? run.detailsUrl;
  run.actions = change.actions ?? run.actions;
  if (change.output) {
    const { title, summary, annotations } = change.output;
    Object.assign(run, { title, summary, annotations: [...run.annotations, ...annotations] });
  }
  return run;
}
