import { randomUUID } from "node:crypto";
import PQueue from "p-queue";
import { isRunning } from "../../src/domain/assessment.ts";
import { TRIAL_FORMAT } from "../../src/domain/job.ts";
import { budgetSchema } from "../../src/domain/policy/gate-rules.ts";
import { latestAssessment, readAssessment, runningAssessments, saveAssessment } from "../../src/store/assessments.ts";

const REASONS = {
  pass: { kind: "within-tolerance" },
  regression: { kind: "pass-rate-fell" },
  tradeoff: { kind: "over-limit", figure: "cost", increase: 0.5, limit: 0.25 },
  inconclusive: { kind: "too-little-evidence", ranOut: "usd" },
  error: { kind: "fault", message: "the provider is down" },
};

export function verdictOf(verdict, { reason = REASONS[verdict], run = 24, ...finding } = {}) {
  const target = {
    name: "default",
    verdict,
    reasons: [reason],
    tasks: [],
    categories: [],
    scorecard: [],
    errors: { base: 0, head: 0 },
    trace: [],
    method: { design: "sequential", falseBlockRate: 0.05 },
    ...finding,
  };
  return {
    verdict,
    targets: [target],
    trials: { run, stored: 0, errors: 0 },
    spend: { tokens: 1000 * run, usd: run / 10 },
  };
}

/** An Assessor that keeps the real one's records, runs nothing, and moves only when the test says so. */
export function scriptedAssessor({ db }) {
  const listeners = new Set();
  const started = [];
  async function save(assessment) {
    await saveAssessment(db, assessment);
    for (const listener of listeners) listener(assessment);
    return assessment;
  }
  const get = (id) => readAssessment(db, id);
  const assessor = {
    started,
    get,
    running: () => runningAssessments(db),
    async start(request) {
      const latest = await latestAssessment(db, request);
      if (latest && isRunning(latest)) return latest;
      started.push(request);
      return save({
        ...request,
        id: randomUUID(),
        stage: "building",
        startedAt: Math.max(Date.now(), (latest?.startedAt ?? 0) + 1),
        budget: budgetSchema.parse({}),
        trialFormat: TRIAL_FORMAT,
        progress: { trials: { run: 0, stored: 0, errors: 0 }, spend: { tokens: 0, usd: 0 } },
        published: [],
      });
    },
    async cancel(id) {
      const assessment = await get(id);
      if (isRunning(assessment)) await save({ ...assessment, stage: "cancelled" });
    },
    async more(id) {
      const ended = await get(id);
      if (ended.verdict?.verdict !== "inconclusive") return false;
      await save({
        ...ended,
        stage: "benchmarking",
        verdict: undefined,
        budget: { ...ended.budget, usd: ended.budget.usd + 100 },
      });
      return true;
    },
    onChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    change: async (id, changes) => save({ ...(await get(id)), ...changes }),
    finish: async (id, verdict) => save({ ...(await get(id)), stage: "done", verdict, finishedAt: Date.now() }),
  };
  // As in the real one, two PRs that start at once share an assessment.
  const starts = new PQueue({ concurrency: 1 });
  return { ...assessor, start: (request) => starts.add(() => assessor.start(request)) };
}
