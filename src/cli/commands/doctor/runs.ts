/** What builds and trials need: a sandbox, a policy, the model, and a build that comes out the same twice. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Exam, tasksToRun } from "../../../domain/exam.ts";
import type { Host } from "../../../domain/job.ts";
import { recipeKeyOf } from "../../../domain/policy/agent.ts";
import { POLICY_PATH } from "../../../domain/policy/policy.ts";
import { type GitRepository, openRepository } from "../../../git/repository.ts";
import { sourceOf } from "../../../git/source.ts";
import { findCheckout } from "../../../git/working-tree.ts";
import { count } from "../../../report/figures.ts";
import { openBlobFolder } from "../../../store/blobs.ts";
import { modelsOf } from "../../../trials/contender.ts";
import { buildTwice } from "../../../worker/build/twice.ts";
import { openExecutor } from "../../../worker/executor.ts";
import { createGateway } from "../../../worker/gateway/gateway.ts";
import { gatewaySettingsFrom } from "../../../worker/gateway/settings.ts";
import type { Executor } from "../../../worker/worker.ts";
import { commitOf, examAt, examInFile } from "../../project.ts";
import { allowsModelOf, settingsFrom } from "../../settings.ts";
import { interruptSignal } from "../../signals.ts";
import { type Examine, mend, Skipped } from "./examine.ts";

const MODEL_MEND =
  "Check the model's name, and its provider's key and base URL, such as OPENAI_API_KEY and OPENAI_BASE_URL.";
const LOG_LINES = 15;
const LISTED_FILES = 20;

export interface RunOptions {
  ref: string;
  policy?: string;
  model?: string;
  build: boolean;
  sandbox?: Host["sandbox"];
}

interface Project {
  git: GitRepository;
  repository: string;
  commit: string;
  exam: Exam;
}

export async function examineRuns(examine: Examine, options: RunOptions): Promise<void> {
  const settings = settingsFrom(process.env);
  if (settings.REDIS_URL && process.env.APP_ID && !settings.BENCHGATE_SERVER_URL)
    return void (await examine("Sandbox", () =>
      Promise.reject(new Skipped("With Redis, the workers run code and hold model keys. Run doctor on one too.")),
    ));

  const found: { workshop?: Executor; project?: Project } = {};
  await examine("Sandbox", async () => {
    found.workshop = await openExecutor(settings, options.sandbox);
    return found.workshop.host.sandbox;
  });
  await examine("Policy", async () => {
    found.project = await projectHere(options);
    return found.project.exam.targets.map(({ name, tasks }) => `${name}: ${count(tasks.length, "task")}`).join(", ");
  });
  const { workshop, project } = found;
  const policyModels = project?.exam.targets.flatMap(({ subject }) => modelsOf(project.exam.policy, subject.model));
  await examine("Model", () =>
    models(options.model ? [options.model] : [...new Set(policyModels)], allowsModelOf(settings)),
  );
  if (workshop && project) {
    await examine("Tasks", () => tasks(workshop, project.exam));
    if (options.build) await examine("Build", () => builds(workshop, project));
  }
  await workshop?.close();
}

async function projectHere({ ref, policy }: RunOptions): Promise<Project> {
  const checkout = await findCheckout(process.cwd()).catch(() => {
    throw new Skipped("Run doctor in your agent's repository to try its policy and build.");
  });
  const git = openRepository(checkout.root);
  const commit = await commitOf(git, ref);
  const committed = policy ? [] : await git.tree(commit).read((path) => path === POLICY_PATH);
  if (!policy && committed.length === 0)
    throw new Skipped(`${ref} has no ${POLICY_PATH}. Write one with \`benchgate init\`, or give --policy.`);
  const exam = policy ? await examInFile(checkout, policy) : await examAt(git, commit, ref);
  return { git, repository: checkout.repository, commit, exam };
}

async function models(names: string[], allows: (model: string) => boolean): Promise<string> {
  if (names.length === 0) throw new Skipped("No policy here names a model. Give --model to try a key.");
  const refused = names.find((name) => !allows(name));
  if (refused) throw new Error(`${refused} is not in BENCHGATE_ALLOWED_MODELS. Add it, or name another.`);
  const gateway = createGateway({ ...gatewaySettingsFrom(process.env), retryMs: 0 });
  const answers = names.map(
    async (name) => `${name} answers as ${(await gateway.probe(name).catch(mend(MODEL_MEND))) || name}`,
  );
  return (await Promise.all(answers).finally(() => gateway.close())).join("\n");
}

async function tasks(workshop: Executor, { targets, policy }: Exam): Promise<string> {
  const unmet = await workshop.unmetNeeds(targets.flatMap((target) => tasksToRun(target, policy)));
  if (unmet.length > 0)
    throw new Error([...new Set(unmet), "Install what they need, or leave them out with `tasks.exclude`."].join("\n"));
  return "this machine has what each needs";
}

async function builds(workshop: Executor, { git, repository, commit, exam }: Project): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), "benchgate-doctor-"));
  const context = { blobs: openBlobFolder(dir), signal: interruptSignal() };
  const suites = exam.targets.map(({ suite }) => suite);
  const agents = new Map(exam.targets.map(({ subject: { agent } }) => [recipeKeyOf(agent), agent]));
  const notes: string[] = [];
  try {
    for (const agent of agents.values()) {
      const source = await context.blobs.put(await sourceOf(git, commit, suites, agent, commit));
      const { result, differing } = await buildTwice(
        workshop,
        { kind: "build", repository, source, agent, limits: exam.policy.limits },
        context,
      );
      if (result.deniedHosts.length > 0)
        notes.push(`It was denied ${result.deniedHosts.join(", ")}; BENCHGATE_BUILD_HOSTS allows a host.`);
      if (result.outcome === "error") throw new Error(result.message);
      if (result.outcome === "failed")
        throw new Error(
          [
            `${agent.path} does not build. Mend it, or agent.build:`,
            ...result.log.trimEnd().split("\n").slice(-LOG_LINES),
            ...notes,
          ].join("\n"),
        );
      if (differing.length > 0) {
        const why = `Two builds of ${commit.slice(0, 7)} differ in ${count(differing.length, "file")}, so equal code will not find its stored trials.`;
        throw new Error(
          [`${why} Take the time or random value out of:`, ...differing.slice(0, LISTED_FILES)].join("\n"),
        );
      }
    }
    return [`two builds of ${commit.slice(0, 7)} are the same, byte for byte`, ...notes].join("\n");
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
