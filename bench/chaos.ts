/**
 * Takes 50 PRs through a server and three workers, one of them in a network namespace of its own, while each of the
 * four is killed at random and Redis is flushed. The model is scripted and makes no mistakes, so every verdict is known.
 *
 *   npm run bench:chaos -- [SEED]          (as root, for the namespace)
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { PullStory } from "../demo/github/pull-story.ts";
import { startProvider } from "../demo/model/provider/provider.ts";
import { type Daemon, startDaemon } from "../demo/process.ts";
import { startRedis } from "../demo/redis.ts";
import { askingAgent, echoScript, echoSuite, policyFile } from "../demo/small-agents.ts";
import { MODEL_KEY, startStandIns } from "../demo/stand-ins.ts";
import { seededRandom } from "../src/stats/random.ts";
import { openStore } from "../src/store/store.ts";
import { startOtherMachine } from "./other-machine.ts";
import { holdTo } from "./targets.ts";

const PULLS = 50;
const SLOTS = 2;
const MAX_FAULTS = 40;
const PATIENCE_MS = 15 * 60_000;

const random = seededRandom(Number(process.argv[2] ?? 1));
const dir = mkdtempSync(join(tmpdir(), "benchgate-bench-"));
const redis = await startRedis();
/** The gateway's own questions, which learn the model's version and belong to no trial. */
let questions = 0;
const model = await startProvider({
  apiKey: MODEL_KEY,
  script: echoScript,
  delayMs: () => 100,
  onAnswer({ answer }) {
    if (!answer.text.startsWith("task-") && answer.text !== "hm") questions++;
  },
});
// GitHub's limit on writes would set the pace, and this is about faults.
const standIns = await startStandIns({
  modelUrl: model.url,
  redis,
  github: { limits: { requestsAnHour: 1e6, writesAMinute: 1e6, writesAnHour: 1e6 } },
});
const machine = await startOtherMachine(
  dir,
  [redis.url, model.url, standIns.url].map((url) => Number(new URL(url).port)),
);

const worker = (name: string, wrapper?: string[]) => (): Daemon =>
  startDaemon(["worker"], { ...standIns.workerEnv(name), BENCHGATE_CONCURRENCY: `${SLOTS}` }, wrapper);
const starters: Record<string, () => Daemon> = {
  server: () => startDaemon(["serve"], { ...standIns.serverEnv, BENCHGATE_SWEEP_SECONDS: "10" }),
  "worker 1": worker("one"),
  "worker 2": worker("two"),
  "worker 3": worker("three", machine.wrapper),
};
const daemons = new Map(Object.entries(starters).map(([name, start]) => [name, start()]));
const faults: Record<string, number> = {};

async function strike(victim: string): Promise<void> {
  faults[victim] = (faults[victim] ?? 0) + 1;
  const start = starters[victim];
  if (!start) return redis.flush();
  await daemons.get(victim)?.stop("SIGKILL");
  await sleep(2000 * random());
  daemons.set(victim, start());
}

/** Each round strikes every victim once, in a random order. */
async function wreakHavoc(over: () => boolean): Promise<void> {
  let victims: string[] = [];
  for (let count = 0; count < MAX_FAULTS && !over(); count++) {
    await sleep(2000 + 4000 * random());
    if (victims.length === 0) victims = [...daemons.keys(), "Redis"];
    for (const victim of victims.splice(Math.floor(random() * victims.length), 1)) await strike(victim);
  }
}

const KINDS = [
  { conclusion: "success", files: (n: number) => askingAgent(`Repeat the task, number ${n}.`) },
  { conclusion: "failure", files: (n: number) => askingAgent(`Just mumble, number ${n}.`) },
  { conclusion: "success", files: (n: number) => ({ "README.md": `Note ${n}` }) },
];

async function openPulls(opened: { pull: PullStory; conclusion: string }[]): Promise<void> {
  const policy = policyFile({ model: "openai/echo", gate: { tolerance: 30, maxCostIncrease: 3 } });
  const repository = standIns.github.createRepository("acme/agent", {
    files: { ...policy, ...askingAgent(), ...echoSuite(4) },
  });
  for (let n = 1; n <= PULLS; n++) {
    const { conclusion, files } = KINDS[n % 5 === 0 ? 2 : n % 2] as (typeof KINDS)[number];
    const pull = await repository.open({ files: files(n) });
    await pull.label();
    opened.push({ pull, conclusion });
    await sleep(2000 * random());
  }
}

try {
  await Promise.all(
    [...daemons].map(([name, daemon]) => daemon.printed(name === "server" ? "is listening" : "is ready")),
  );
  const started = performance.now();
  const opened: { pull: PullStory; conclusion: string }[] = [];
  const hasVerdict = (pull: PullStory): boolean =>
    pull.check()?.status === "completed" && pull.comments().some((body) => body.includes(pull.check()?.title ?? ""));
  const over = (): boolean =>
    (opened.length === PULLS && opened.every(({ pull }) => hasVerdict(pull))) ||
    performance.now() - started > PATIENCE_MS;
  await Promise.all([openPulls(opened), wreakHavoc(over)]);
  while (!over()) await sleep(500);
  console.log(
    `${Math.round((performance.now() - started) / 1000)} s, with a scripted model. Faults: ${JSON.stringify(faults)}`,
  );

  const wrong = opened.filter(({ pull, conclusion }) => !hasVerdict(pull) || pull.check()?.conclusion !== conclusion);
  for (const { pull } of wrong) console.log(`PR ${pull.number}: ${pull.check()?.conclusion}: ${pull.check()?.summary}`);
  holdTo("right verdicts", PULLS - wrong.length, { atLeast: PULLS });
  holdTo("PRs without exactly one comment", opened.filter(({ pull }) => pull.comments().length !== 1).length, {
    atMost: 0,
  });
  const runs = [...standIns.github.world.repositories.values()].flatMap(({ checkRuns }) => checkRuns);
  holdTo("check runs left spinning", runs.filter(({ status }) => status !== "completed").length, { atMost: 0 });
  const { versions } = (await (await fetch(`${standIns.registry.url}agent-eval`)).json()) as { versions: object };
  const versionsOf = (pull: PullStory): string[] =>
    Object.keys(versions).filter((v) => v.startsWith(`0.0.0-pr.${pull.number}.`));
  holdTo("PRs without exactly one version", opened.filter(({ pull }) => versionsOf(pull).length !== 1).length, {
    atMost: 0,
  });
  await auditStore();
} finally {
  await Promise.all([...daemons.values()].map((daemon) => daemon.stop("SIGKILL")));
  await Promise.all([machine.close(), standIns.close(), model.close(), redis.stop()]);
  rmSync(dir, { recursive: true, force: true });
}

/** A trial is one model call, so the provider's count says how many were paid for. */
async function auditStore(): Promise<void> {
  const store = await openStore(standIns.serverEnv.BENCHGATE_DATA_DIR ?? "");
  const jobs = await store.db
    .selectFrom("jobs")
    .select(["state", "token", "result"])
    .where("id", "like", "trial-%")
    .execute();
  const assessments = await store.db.selectFrom("assessments").select("id").execute();
  await store.close();
  const results = jobs.flatMap(({ result }) => (result ? [JSON.parse(result).result] : []));
  const stored = results.filter(({ paid }) => paid.tokens > 0).length;
  const recalled = jobs.filter(({ state, token }) => state === "dropped" && token).length;
  const killed =
    SLOTS * Object.entries(faults).reduce((sum, [name, count]) => sum + (name.startsWith("worker") ? count : 0), 0);
  const requests = model.totals().requests - questions;
  console.log(`${questions} questions for the model's version`);
  console.log(
    `${requests} model calls, ${stored} stored trials that made one, ${recalled} trials recalled at a verdict`,
  );
  holdTo("assessments", assessments.length, { atMost: PULLS });
  holdTo("trials stored without a model call behind them", Math.max(0, stored - requests), { atMost: 0 });
  holdTo("model calls of no stored or recalled trial (a killed worker's slots)", requests - stored - recalled, {
    atMost: killed,
  });
}
