/** Fills a store with a simulated agent's trials, placed and judged by the real gate, for the pages to show. */
import { randomUUID } from "node:crypto";
import { verdictOf } from "../src/assessment/findings.ts";
import type { Assessment } from "../src/domain/assessment.ts";
import type { Trial } from "../src/domain/evidence.ts";
import type { TrialDetail } from "../src/domain/job.ts";
import { budgetSchema, gateSchema } from "../src/domain/policy/gate-rules.ts";
import type { TranscriptStep } from "../src/domain/transcript.ts";
import type { Side, TrialResult } from "../src/domain/trial.ts";
import { DEFAULT_TARGET, type Finding } from "../src/domain/verdict.ts";
import { decide } from "../src/gate/decide.ts";
import { saveAssessment } from "../src/store/assessments.ts";
import { openComparison, saveTarget } from "../src/store/comparisons.ts";
import { charge } from "../src/store/spend.ts";
import type { Store } from "../src/store/store.ts";
import { addTrials } from "../src/store/trials.ts";
import { digestOf } from "../src/util/digest.ts";

export interface Simulation {
  tasks: number;
  /** Head fails every trial of this many tasks, from the first on. */
  broken: number;
  repeats?: number;
  /** The steps that a transcript has after its first edit. */
  steps?: number;
  /** What the edit tool answers in a failing trial. */
  complaint?: string;
  assessment?: Partial<Assessment>;
}

const CATEGORIES = ["typescript", "python", "terminal", "tools"];
const SOURCE = Array.from(
  { length: 40 },
  (_, line) => `export const limit${line} = clamp(input[${line}], 0, 100);`,
).join("\n");

/** A fixed number from 0 to 1 for each text. */
const draw = (text: string): number => Number.parseInt(digestOf(text).slice(0, 8), 16) / 2 ** 32;

export async function simulateAssessment(store: Store, simulation: Simulation): Promise<Assessment> {
  const id = randomUUID();
  const commit = (name: string): string => digestOf(name).slice(0, 40);
  const given = {
    repository: "acme/agent",
    head: commit("head"),
    base: commit("base"),
    startedAt: Date.now() - 600_000,
    ...simulation.assessment,
  };
  const { trials, finding } = playGate(simulation, given.base);
  await saveTrials(store, { id, ...given }, trials, simulation);
  const total = (figure: "usd" | "tokens"): number =>
    trials.reduce((sum, { result }) => sum + (result?.paid[figure] ?? 0), 0);
  const tally = {
    trials: { run: trials.length, stored: 0, errors: 0 },
    spend: { usd: total("usd"), tokens: total("tokens") },
  };
  const assessment: Assessment = {
    id,
    exam: given.base,
    pull: { number: 7, fork: false },
    stage: "done",
    finishedAt: given.startedAt + 540_000,
    budget: budgetSchema.parse({}),
    progress: tally,
    published: [],
    verdict: verdictOf([{ name: DEFAULT_TARGET, ...finding }], tally),
    ...given,
  };
  await saveAssessment(store.db, assessment);
  await charge(store.db, { assessment: id, repository: given.repository, pull: null }, tally.spend);
  return assessment;
}

function playGate({ tasks: size, broken, repeats }: Simulation, seed: string): { trials: Trial[]; finding: Finding } {
  const tasks = Array.from({ length: size }, (_, index) => ({
    name: `task-${index + 1}`,
    category: CATEGORIES[index % CATEGORIES.length],
  }));
  const failing = new Set(tasks.slice(0, broken).map(({ name }) => name));
  const trials: Trial[] = [];
  const resultOf = (side: Side, task: string): TrialResult => {
    const chance = failing.has(task) ? Number(side === "base") : Math.min(1, 0.5 + draw(task));
    const passed = draw(`${seed}${trials.length}`) < chance;
    const tokens = Math.round(
      (30_000 + 60_000 * draw(task)) * (0.8 + 0.4 * draw(`${trials.length}${seed}`)) * (passed ? 1 : 1.3),
    );
    const measures = {
      tokens,
      costUsd: tokens / 1e6,
      toolCalls: Math.round(tokens / 6000),
      durationS: tokens / 900,
      firstEditS: tokens / 4000,
    };
    return { outcome: passed ? "passed" : "failed", measures, paid: { tokens, usd: measures.costUsd } };
  };
  for (;;) {
    const decision = decide({ tasks, trials, rules: gateSchema.parse({}), repeats, seed: 1 });
    if (decision.kind === "done") return { trials, finding: decision.finding };
    for (const request of decision.requests) {
      const { side, task } = request;
      trials.push({ id: trials.length + 1, side, task, request, result: resultOf(side, task) });
    }
  }
}

async function saveTrials(
  { db, blobs }: Store,
  { id: assessment, repository }: Pick<Assessment, "id" | "repository">,
  trials: Trial[],
  simulation: Simulation,
): Promise<void> {
  const { id: comparison } = await openComparison(db, { key: assessment, base: "base", head: "head", assessment }, 0);
  await saveTarget(db, { assessment, name: DEFAULT_TARGET, comparison, stored: { base: [], head: [] } });
  const requests = trials.flatMap(({ request }) => request ?? []);
  const records = await addTrials(
    db,
    comparison,
    requests.map((request) => ({ request, contender: request.side, key: request.side, taskDigest: "" })),
  );
  const put = (passed: boolean): Promise<string> =>
    blobs.put(Buffer.from(JSON.stringify(detailOf(passed, simulation))));
  const [passing, failing] = [await put(true), await put(false)];
  const unpaid = { attempts: 1, reserved_usd: 0, charged_usd: 0, charged_tokens: 0 };
  await db.transaction().execute(async (tx) => {
    for (const [index, { job: id }] of records.entries()) {
      const result = trials[index]?.result;
      const finished = JSON.stringify({
        kind: "trial",
        result,
        detail: result?.outcome === "passed" ? passing : failing,
      });
      await tx
        .insertInto("jobs")
        .values({ id, assessment, repository, state: "done", spec: "null", result: finished, ...unpaid })
        .execute();
    }
  });
}

function detailOf(
  passed: boolean,
  { steps = 2, complaint = "Error: oldString was not found in src/range.js" }: Simulation,
): TrialDetail {
  const call = (
    message: string,
    tool: string,
    values: Record<string, unknown>,
    content: string,
  ): Omit<TranscriptStep, "step_id"> => ({
    source: "agent",
    message,
    tool_calls: [{ tool_call_id: "call", function_name: tool, arguments: values }],
    observation: { results: [{ source_call_id: "call", content }] },
    metrics: { prompt_tokens: 4200, cached_tokens: 3800, completion_tokens: 95 },
  });
  const edit = {
    path: "src/range.js",
    oldString: "const end = Number(to);",
    newString: 'const end = to === "" ? Infinity : Number(to);',
  };
  const all: Omit<TranscriptStep, "step_id">[] = [
    { source: "system", message: "You are a coding agent. Use the tools to do what is asked." },
    { source: "user", message: "Make parseRange accept open-ended ranges, such as 5-." },
    call("I will read the parser first.", "read_file", { path: "src/range.js" }, SOURCE),
    call("The end needs a default.", "replace_string_in_file", edit, passed ? "Edited src/range.js" : complaint),
    ...Array.from({ length: steps }, (_, index) =>
      call(
        "Checking.",
        "run_in_terminal",
        { command: `node check.js ${index}` },
        `${SOURCE}\ncase ${index}: ${passed ? "ok" : "expected Infinity, got 0"}`,
      ),
    ),
    { source: "agent", message: passed ? "Open-ended ranges now parse." : "I could not apply the edit." },
  ];
  return {
    transcript: {
      schema_version: "ATIF-v1.8",
      session_id: "simulated",
      agent: { name: "simulated", version: "1" },
      steps: all.map((step, index) => ({ step_id: index + 1, ...step })),
    },
    diff: passed ? `--- a/src/range.js\n+++ b/src/range.js\n@@ -3 +3 @@\n-${edit.oldString}\n+${edit.newString}\n` : "",
    agentOutput: all.at(-1)?.message ?? "",
    verifierOutput: passed ? "ok 1 - open end" : "not ok 1 - open end\n  expected: Infinity\n  actual: 0",
  };
}
