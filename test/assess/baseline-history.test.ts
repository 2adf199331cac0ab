import { sql } from "kysely";
import { expect, it, onTestFinished } from "vitest";
import { agentFile, SIMULATED_MODEL, simulatedExecutor } from "../../bench/chain-executor.ts";
import { echoSuite, policyFile } from "../../demo/small-agents.ts";
import { peekEarlierTrials } from "../../src/assessment/comparison-trials.ts";
import { requireExam } from "../../src/assessment/exam.ts";
import { SILENT } from "../../src/cli/local-worker.ts";
import { CONTROL } from "../../src/domain/experiment.ts";
import { bySide } from "../../src/domain/trial.ts";
import { openRepository } from "../../src/git/repository.ts";
import { createDispatcher } from "../../src/jobs/dispatcher.ts";
import { inProcessQueue } from "../../src/jobs/queue/in-process.ts";
import { openStore } from "../../src/store/store.ts";
import { contenderOf } from "../../src/trials/contender.ts";
import { runExperiment } from "../../src/trials/experiment.ts";
import { hasStarted } from "../../src/trials/start.ts";
import { workOnQueue } from "../../src/worker/worker.ts";
import { scratch, scratchRepository } from "../support/scratch.ts";

it("shows a later base the trials of a baseline and not of a variant, with no write and no proof that it starts", async () => {
  const repository = scratchRepository({
    ...policyFile({ model: SIMULATED_MODEL }),
    ...echoSuite(2),
    ...agentFile("a"),
  });
  const git = openRepository(repository.dir);
  const [first, variant, base, head] = ["b", "c", "d", "e"].map((name) => repository.commit(agentFile(name)));

  const store = await openStore(scratch());
  const queue = inProcessQueue();
  const dispatcher = createDispatcher(store, queue, SILENT);
  const executor = simulatedExecutor({ seed: 1, version: "june", meanTokensOf: () => 1000 });
  const drain = await workOnQueue(queue, dispatcher.server, executor, 2, SILENT);
  onTestFinished(async () => {
    await drain(0);
    dispatcher.close();
    await Promise.all([queue.close(), store.close()]);
  });
  const account = { assessment: "experiment", repository: repository.dir, pull: null };
  const scope = { store, dispatcher, host: executor.host, signal: new AbortController().signal, account };
  const exam = await requireExam(git, first);
  const { policy } = exam;
  const [{ name: target, subject, tasks }] = exam.targets;
  const shared = { git, exam, tasks, repeats: 1, budget: policy.budget, allowsModel: () => true, onProgress() {} };
  const control = { name: CONTROL, commit: first, subject };
  await runExperiment(scope, { ...shared, arms: [control], historyOf: target });
  await runExperiment(scope, { ...shared, arms: [control, { name: "variant", commit: variant, subject }] });

  const contenders = bySide((side) => contenderOf(scope, policy, side, subject, `build of ${side}`));
  const comparison = { target, git, commits: { base, head }, contenders, tasks, rules: policy.gate };
  const peek = (changes) => peekEarlierTrials(store.db, repository.dir, { ...comparison, ...changes });
  await sql`pragma query_only = on`.execute(store.db);
  const trials = await peek();
  expect(trials.map(({ contender, ranAs }) => `${contender} ${ranAs}`)).toEqual(Array(4).fill("base control"));
  expect(hasStarted(contenders.base, trials)).toBe(false);
  expect(await peek({ target: "another" })).toEqual([]);
  expect(await peek({ rules: { ...policy.gate, storedDays: 0 } })).toEqual([]);
  expect(await peek({ tasks: tasks.map((task) => ({ ...task, digest: "edited" })) })).toEqual([]);
});
