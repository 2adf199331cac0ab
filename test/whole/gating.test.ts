/** What needs the label under the default policy, through the real server, worker, sandbox and git. */
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { startDaemon } from "../../demo/process.ts";
import { startRedis } from "../../demo/redis.ts";
import { echoSuite, policyFile, shellAgent } from "../../demo/small-agents.ts";
import { startStandIns } from "../../demo/stand-ins.ts";
import { TRIAL_FORMAT } from "../../src/domain/job.ts";
import { readAssessment } from "../../src/store/assessments.ts";
import { openStore } from "../../src/store/store.ts";
import { describeWith } from "../support/needs.ts";
import { scratchRepository } from "../support/scratch.ts";

const RUN = 'sh "$BENCHGATE_AGENT_DIR/run.sh"';
const making = (then = "true") => ({ path: "out", run: RUN, build: `mkdir out && cp agent/run.sh out && ${then}` });
const building = (then) => policyFile({ agent: making(then) });
const DOCS = { "README.md": "A fine agent." };
const STAMPED = building('echo "# $(date) $(date +%s%N) $(git rev-parse HEAD)" >> out/run.sh');
const LOCKED = { "package.json": "{}", "package-lock.json": "{}" };
const PACKAGE = { "agent/package.json": '{"files":["run.sh"],"homepage":"x#readme"}', "agent/README.md": "An agent." };
const OWN_README = { "agent/README.md": "A fine agent." };

describeWith(["redis-server", "bubblewrap"], "a PR with no label", () => {
  let redis, standIns, server, worker, store;
  let made = 0;

  async function start(name) {
    const daemon = startDaemon([name], name === "serve" ? standIns.serverEnv : standIns.workerEnv(name));
    await daemon.printed(name === "serve" ? "is listening" : "is ready");
    return daemon;
  }

  beforeAll(async () => {
    redis = await startRedis();
    const github = { limits: { writesAMinute: 1000 } };
    standIns = await startStandIns({ modelUrl: "http://127.0.0.1:1", redis, github });
    server = await start("serve");
    worker = await start("worker");
    store = await openStore(standIns.serverEnv.BENCHGATE_DATA_DIR);
  });

  afterAll(async () => {
    await Promise.all([server.stop("SIGKILL"), worker.stop("SIGKILL"), store.close()]);
    await Promise.all([standIns.close(), redis.stop()]);
  });

  function opened(files, change, links = {}) {
    const local = scratchRepository({ ...policyFile(), ...shellAgent(), ...echoSuite(4), "README.md": "1", ...files });
    for (const [path, target] of Object.entries(links)) symlinkSync(target, join(local.dir, path));
    local.commit({});
    return standIns.github.createRepository(`acme/agent-${++made}`, { from: local.dir }).open({ files: change });
  }

  const jobs = () =>
    store.db.selectFrom("jobs").select(["id", "state"]).where("repository", "=", `acme/agent-${made}`).execute();
  const isBuilding = async () => (await jobs()).some(({ state }) => state === "running");

  it.each([
    [
      "a link's target",
      { "prompts/system": "1" },
      { "prompts/system": "2" },
      "`system`",
      { "agent/system": "../prompts/system" },
    ],
    ["the source of a folder that the build makes", building(), shellAgent("true"), "`run.sh`"],
    ["a README that the build embeds", building("cat README.md >> out/run.sh"), DOCS, "`run.sh`"],
    ["a file that also holds the time", STAMPED, shellAgent("true"), "`run.sh`"],
    ["a packed README that the agent reads", { ...PACKAGE, ...shellAgent("cat *.md") }, OWN_README, "`README.md`"],
    [
      "a README that `files` asks for",
      { ...PACKAGE, "agent/package.json": '{"files":["*"]}' },
      OWN_README,
      "`README.md`",
    ],
    ["a file that the build needs", building("test -f README.md"), { "README.md": null }, "It does not build"],
    ["the docs of a base that does not build", building("false"), DOCS, "Its base does not build"],
  ])("needs it for a change to %s", async (_, files, change, words, links) => {
    const { title, summary } = await (await opened(files, change, links)).until();
    expect(title).toContain("Add the label");
    expect(summary).toContain(words);
  });

  it.each([
    ["docs that the build does not read", building(), DOCS],
    ["docs, where each build holds the time", STAMPED, DOCS],
    ["docs, with the time and a lockfile", { ...STAMPED, ...LOCKED }, DOCS],
    ["a README that only npm packs", PACKAGE, OWN_README],
  ])("passes on builds alone with a change to %s", async (_, files, change) => {
    expect((await (await opened(files, change)).until()).conclusion).toBe("success");
    expect((await jobs()).filter(({ id }) => !id.startsWith("build-"))).toEqual([]);
    expect((await fetch(`${standIns.registry.url}agent-${made}-eval`)).status).toBe(404);
  });

  it("takes no third build for a difference that is plainly real", async () => {
    const pull = await opened({ ...STAMPED, ...LOCKED }, shellAgent("true"));
    expect((await pull.until()).conclusion).toBe("action_required");
    expect(await jobs()).toHaveLength(2);
  });

  it("once labelled, runs a target that it changes only through the build, beside one that it touches", async () => {
    const targets = { listed: { paths: ["README.md"] }, built: { agent: making("cp src/run.sh out") } };
    const files = { ...policyFile({ targets, publish: false }), "src/run.sh": shellAgent()["agent/run.sh"] };
    const pull = await opened(files, { ...DOCS, "src/run.sh": "true" });
    await pull.label();
    const check = await pull.until(({ conclusion, detailsUrl }) => conclusion && detailsUrl);
    expect(check.conclusion).toBe("failure");
    expect(await readAssessment(store.db, check.detailsUrl.split("/").at(-1))).toMatchObject({
      trialFormat: TRIAL_FORMAT,
      verdict: { targets: [{ name: "built" }, { name: "listed" }] },
    });
  });

  it("has its build ended when it is closed, even while the server is down", async () => {
    const pull = await opened(building("sleep 600"), DOCS);
    await vi.waitUntil(isBuilding, 60_000);
    await server.stop("SIGKILL");
    await pull.close();
    server = await start("serve");
    await vi.waitUntil(async () => !(await isBuilding()), 60_000);
  });

  it("is asked for the label while there is no worker, and passes when one comes", async () => {
    await worker.stop();
    const pull = await opened(building(), DOCS);
    expect((await pull.until()).summary).toContain("No worker");
    await server.stop("SIGKILL");
    server = await start("serve");
    worker = await start("worker");
    await pull.until(({ conclusion }) => conclusion === "success");
  });
});
