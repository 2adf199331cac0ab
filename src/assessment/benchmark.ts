import { tasksToRun } from "../domain/exam.ts";
import type { Published } from "../domain/policy/publish.ts";
import type { Task } from "../domain/task.ts";
import { SIDES } from "../domain/trial.ts";
import type { Finding } from "../domain/verdict.ts";
import { openLauncher } from "../jobs/spending.ts";
import { type Contender, contenderOf, modelsOf } from "../trials/contender.ts";
import type { Run } from "../trials/context.ts";
import { survey } from "../trials/preflight.ts";
import { type BySide, bySide } from "../trials/stored.ts";
import type { Digest } from "../util/digest.ts";
import { PermanentError } from "../util/errors.ts";
import type { Work } from "./assess.ts";
import { compareSides, type Standing } from "./comparison.ts";
import { type Dispatch, judgeExternally } from "./external.ts";
import { settled } from "./findings.ts";
import type { Match } from "./plan.ts";

/** A target whose two sides have been built. */
export interface Contest extends Match {
  digests: BySide<Digest>;
  published: Partial<BySide<Published>>;
}

type Entered = Contest & { contenders: BySide<Contender>; tasks: Task[]; standing: Standing };
type Test = (entered: Entered, rules: Work["exam"]["policy"]["gate"]) => Promise<Finding>;

/** The finding of each contest, by its target's name. They share one budget and one false-block rate. */
export async function benchmark(
  run: Run,
  work: Work,
  contests: Contest[],
  dispatch?: Dispatch,
): Promise<Map<string, Finding>> {
  const { policy } = work.exam;
  const findings = new Map(
    contests.map(({ target }) => [target.name, settled("pass", [{ kind: "same-build" }], policy.gate)]),
  );
  const differing = contests
    .map(
      (contest): Entered => ({
        ...contest,
        contenders: bySide((side) => contenderOf(run, policy, contest.subjects[side], contest.digests[side])),
        tasks: tasksToRun(contest.target, policy),
        standing: { entries: [], models: SIDES.flatMap((side) => modelsOf(policy, contest.subjects[side].model)) },
      }),
    )
    .filter(({ contenders }) => contenders.base.key !== contenders.head.key);
  if (differing.length === 0) return findings;

  const test = policy.runner === "external" ? externalTest(run, work, dispatch) : await ownTest(run, work, differing);
  work.standings.push(...differing.map(({ standing }) => standing));
  await work.enter("benchmarking");
  const rules = { ...policy.gate, falseBlockRate: policy.gate.falseBlockRate / differing.length };
  await Promise.all(differing.map(async (entered) => findings.set(entered.target.name, await test(entered, rules))));
  return findings;
}

async function ownTest(run: Run, { assessment, exam }: Work, all: Entered[]): Promise<Test> {
  const tasks = all.flatMap((entered) => entered.tasks);
  const { judgeUsd } = await survey(run, tasks, exam.policy.judge);
  for (const archive of exam.archives.values()) await run.bench.store.blobs.put(archive);
  const launcher = await openLauncher(run, assessment.budget, assessment.startedAt, judgeUsd);
  return ({ target, contenders, tasks, standing }, rules) => {
    const { model } = contenders.base;
    const coupling = exam.policy.coupling.enabled && model !== undefined && model === contenders.head.model;
    const pairing = { target: target.name, contenders, tasks, rules, repeats: assessment.repeats, replay: coupling };
    return compareSides(run, launcher, pairing, standing);
  };
}

function externalTest(run: Run, { exam: { policy } }: Work, dispatch?: Dispatch): Test {
  return ({ target, contenders, subjects, published: { base, head }, standing }, rules) => {
    if (!dispatch)
      throw new PermanentError(
        "`runner: external` needs the App. Here, give your benchmark's results to `benchgate judge`.",
      );
    if (!base || !head)
      throw new PermanentError(
        "`runner: external` needs both builds published. That takes a registry, a pull request and, for a fork, `publish.forks`.",
      );
    const keys = bySide((side) => contenders[side].key);
    return judgeExternally(
      run,
      dispatch,
      { target: target.name, keys, subjects, published: { base, head }, rules, external: policy.external },
      standing,
    );
  };
}
