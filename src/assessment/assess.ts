/**
 * One assessment: build, publish, benchmark. Each step looks in the store before it does anything, so resuming after
 * any fault is running this again from the top.
 */
import type { Assessment, Stage } from "../domain/assessment.ts";
import type { Exam } from "../domain/exam.ts";
import type { Host } from "../domain/job.ts";
import { laneOf } from "../domain/job-protocol.ts";
import type { Published } from "../domain/policy/publish.ts";
import { SIDES } from "../domain/trial.ts";
import { DEFAULT_TARGET, type Finding, type Reason, type Verdict } from "../domain/verdict.ts";
import { chooseHost } from "../jobs/hosts.ts";
import type { Publisher } from "../registry/publisher.ts";
import { buildOf } from "../trials/build.ts";
import { modelsOf } from "../trials/contender.ts";
import type { Run, Workbench } from "../trials/context.ts";
import type { BySide } from "../trials/stored.ts";
import { unlessAborted } from "../util/abort.ts";
import type { Digest } from "../util/digest.ts";
import { benchmark } from "./benchmark.ts";
import type { Standing } from "./comparison.ts";
import type { Dispatch } from "./external.ts";
import { settled } from "./findings.ts";
import { type Match, type Plan, planOf } from "./plan.ts";
import { publishBuilds, publishes } from "./publish.ts";

/** What the App has besides the workbench, and local commands do not. */
export interface Outlets {
  publisher?: Publisher;
  dispatch?: Dispatch;
}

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

interface Built extends Match {
  digests: Partial<BySide<Digest>>;
  published: Partial<BySide<Published>>;
  /** For the finding, whatever that is. */
  notes: Reason[];
  /** Present where a side did not build. */
  failure?: Finding;
}

export async function assess(bench: Workbench & Outlets, work: Work, signal: AbortSignal): Promise<Verdict["targets"]> {
  const { assessment, exam } = work;
  const { policy } = exam;
  const plan = await planOf(bench.repositoryOf(assessment.repository), assessment, exam, work.ownPolicies);
  if ("problems" in plan) {
    const reason: Reason = { kind: "bad-policy", side: "head", problems: plan.problems };
    return [{ name: DEFAULT_TARGET, ...settled("error", [reason], policy.gate) }];
  }

  const models = plan.matches.flatMap(({ subjects }) =>
    SIDES.flatMap((side) => modelsOf(policy, subjects[side].model)),
  );
  work.host = await chooseHost(bench, models, signal, assessment.lane);
  assessment.lane = laneOf(work.host);
  const { id, repository, pull } = assessment;
  const run: Run = {
    bench,
    account: { assessment: id, repository, pull: pull?.number ?? null },
    host: work.host,
    signal,
  };
  const built = await Promise.all(plan.matches.map((match) => buildSides(run, work, plan, match)));
  if (bench.publisher) await publish(run, bench.publisher, work, built);

  const contests = built.flatMap(({ digests: { base, head }, ...rest }) =>
    base && head ? [{ ...rest, digests: { base, head } }] : [],
  );
  const findings = await benchmark(run, work, contests, bench.dispatch);
  return built.flatMap(({ target: { name }, failure, notes }) => {
    const finding = failure ?? findings.get(name);
    return finding ? [{ name, ...finding, reasons: [...finding.reasons, ...notes] }] : [];
  });
}

async function buildSides(run: Run, { assessment, exam: { policy } }: Work, plan: Plan, match: Match): Promise<Built> {
  const builds = await Promise.all(
    SIDES.map(async (side) => {
      const order = { commit: assessment[side], agent: match.subjects[side].agent, suites: plan.suites[side] };
      return { side, ...(await buildOf(run, { ...order, exam: assessment.exam, limits: policy.limits })) };
    }),
  );
  const built: Built = { ...match, digests: {}, published: {}, notes: [] };
  for (const build of builds) {
    const { side, deniedHosts, log } = build;
    // No fault of the commit's, so it is tried again like any other.
    if (build.outcome === "error") throw new Error(build.message);
    if (deniedHosts.length > 0) built.notes.push({ kind: "hosts-denied", side, hosts: deniedHosts });
    if (build.outcome === "built") built.digests[side] = build.build.digest;
    else {
      const reason: Reason = { kind: "build-failed", side, log };
      built.failure ??= settled(side === "head" ? "regression" : "error", [reason], policy.gate);
    }
  }
  return built;
}

/** Only an external runner needs base's build. It goes first, so that the tag ends on head's. */
async function publish(
  { bench: { store }, signal }: Run,
  publisher: Publisher,
  work: Work,
  built: Built[],
): Promise<void> {
  const { assessment, exam } = work;
  const external = exam.policy.runner === "external";
  const resumed = assessment.stage === "benchmarking";
  if (!publishes(exam.policy, assessment) || (resumed && !external)) return;
  if (!resumed) await work.enter("publishing");
  for (const side of external ? SIDES : (["head"] as const)) {
    const builds = built.flatMap(({ target, digests }) => (digests[side] ? [{ target, digest: digests[side] }] : []));
    const versions = await unlessAborted(signal, () =>
      publishBuilds({ publisher, store }, assessment, side, exam, builds),
    );
    for (const { target, published } of built) published[side] = versions.get(target.name);
    assessment.published = [...new Set(versions.values())];
  }
}
