/**
 * One assessment: build, publish, benchmark. Each step looks in the store before it does anything, so resuming after
 * any fault is running this again from the top.
 */
import type { Assessment, Stage } from "../domain/assessment.ts";
import type { Digest } from "../domain/digest.ts";
import type { Exam } from "../domain/exam.ts";
import type { Host } from "../domain/job.ts";
import type { Task } from "../domain/task.ts";
import { SIDES } from "../domain/trial.ts";
import { DEFAULT_TARGET, type Finding, type Reason, type Verdict } from "../domain/verdict.ts";
import type { Publisher } from "../services/registry/publisher.ts";
import { buildOf } from "./builds.ts";
import { compareSides, type Standing } from "./comparison.ts";
import { contenderOf, modelsOf } from "./contender.ts";
import { settled } from "./findings.ts";
import { chooseHost } from "./hosts.ts";
import { openLauncher } from "./launcher.ts";
import { type Plan, planOf } from "./plan.ts";
import { publishBuilds } from "./publishing.ts";
import { type BySide, bySide } from "./stored.ts";
import { refuseUnrunnable } from "./survey.ts";
import type { Run, Workbench } from "./workbench.ts";

/** An assessment while it is being worked on. */
export interface Work {
  assessment: Assessment;
  exam: Exam;
  /** False where the exam was handed in, and describes both sides' agent. */
  ownPolicies: boolean;
  host?: Host;
  standings: Standing[];
  enter(stage: Stage): Promise<void>;
}

type Match = Plan["matches"][number];

/** `notes` are for the finding, whatever it is. `finding` is there when the builds alone settle the matter. */
type Built = Match & { digests: Partial<BySide<Digest>>; notes: Reason[]; finding?: Finding };

export async function assess(
  bench: Workbench & { publisher?: Publisher },
  work: Work,
  signal: AbortSignal,
): Promise<Verdict["targets"]> {
  const { assessment, exam } = work;
  const { policy } = exam;
  const plan = await planOf(bench.repositoryOf(assessment.repository), assessment, exam, work.ownPolicies);
  if ("problems" in plan)
    return [
      {
        name: DEFAULT_TARGET,
        ...settled("error", [{ kind: "bad-policy", side: "head", problems: plan.problems }], policy.gate),
      },
    ];

  const models = plan.matches.flatMap(({ subjects }) =>
    SIDES.flatMap((side) => modelsOf(policy, subjects[side].model)),
  );
  work.host = await chooseHost(bench, models, signal);
  const account = {
    assessment: assessment.id,
    repository: assessment.repository,
    pull: assessment.pull?.number ?? null,
  };
  const run: Run = { bench, account, host: work.host, signal };
  const built = await Promise.all(plan.matches.map((match) => buildSides(run, work, plan, match)));

  const heads = built.flatMap(({ target, digests }) => (digests.head ? [{ target, digest: digests.head }] : []));
  if (assessment.stage !== "benchmarking") {
    if (bench.publisher && assessment.pull) await work.enter("publishing");
    assessment.published = await publishBuilds(bench, assessment, exam, heads);
  }
  const findings = await benchmark(run, work, built);
  return findings.map(([{ target, notes }, finding]) => ({
    name: target.name,
    ...finding,
    reasons: [...finding.reasons, ...notes],
  }));
}

async function buildSides(run: Run, { assessment, exam: { policy } }: Work, plan: Plan, match: Match): Promise<Built> {
  const builds = await Promise.all(
    SIDES.map(async (side) => {
      const order = {
        commit: assessment[side],
        exam: assessment.exam,
        agent: match.subjects[side].agent,
        suites: plan.suites[side],
        limits: policy.limits,
      };
      return { side, ...(await buildOf(run, order)) };
    }),
  );
  const built: Built = { ...match, digests: {}, notes: [] };
  for (const build of builds) {
    const { side, deniedHosts } = build;
    if (deniedHosts.length > 0) built.notes.push({ kind: "hosts-denied", side, hosts: deniedHosts });
    if (build.outcome === "built") built.digests[side] = build.build.digest;
    else if (build.outcome === "error")
      built.finding ??= settled("error", [{ kind: "fault", message: build.message }], policy.gate);
    else
      built.finding ??= settled(
        side === "head" ? "regression" : "error",
        [{ kind: "build-failed", side, log: build.log }],
        policy.gate,
      );
  }
  return built;
}

async function benchmark(run: Run, work: Work, built: Built[]): Promise<[Built, Finding][]> {
  const { assessment, exam } = work;
  const { policy } = exam;
  const contests = built.map((match) => {
    const { subjects, digests, finding } = match;
    if (finding) return { match, finding };
    const contenders = bySide((side) => contenderOf(run, policy, subjects[side], digests[side] ?? ""));
    const same = contenders.base.key === contenders.head.key;
    return same ? { match, finding: settled("pass", [{ kind: "same-build" }], policy.gate) } : { match, contenders };
  });
  const tasksOf = ({ target }: Built): Task[] =>
    target.tasks.filter(({ name }) => !policy.gate.quarantine.includes(name));
  const tested = contests.filter(({ contenders }) => contenders).length;
  if (tested > 0) {
    await refuseUnrunnable(
      run,
      contests.flatMap(({ match, contenders }) => (contenders ? tasksOf(match) : [])),
    );
    for (const archive of exam.archives.values()) await run.bench.store.blobs.put(archive);
    await work.enter("benchmarking");
  }
  const launcher = await openLauncher(run, assessment.budget, assessment.startedAt);
  // Each test takes an equal part of the false-block rate, so that together they keep it.
  const rules = { ...policy.gate, falseBlockRate: policy.gate.falseBlockRate / tested };
  return Promise.all(
    contests.map(async ({ match, finding, contenders }): Promise<[Built, Finding]> => {
      if (finding) return [match, finding];
      const standing: Standing = { entries: [] };
      work.standings.push(standing);
      const { model } = contenders.base;
      const pairing = {
        target: match.target.name,
        contenders,
        tasks: tasksOf(match),
        rules,
        repeats: assessment.repeats,
        coupling: policy.coupling.enabled && model !== undefined && model === contenders.head.model,
      };
      return [match, await compareSides(run, launcher, pairing, standing)];
    }),
  );
}
