/** Files are damaged in the middle of an assessment, under a server and a worker that keep running. */
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { startProvider } from "../../demo/model/provider/provider.ts";
import { startDaemon } from "../../demo/process.ts";
import { startRedis } from "../../demo/redis.ts";
import { askingAgent, echoScript, echoSuite, policyFile } from "../../demo/small-agents.ts";
import { MODEL_KEY, startStandIns } from "../../demo/stand-ins.ts";
import { BYTE_DAMAGE, filesIn } from "../support/damage.ts";
import { describeWith } from "../support/needs.ts";

describeWith(["redis-server", "bubblewrap"], "damage to every blob and cached file", () => {
  let redis, model, standIns, daemons, onCall;

  beforeAll(async () => {
    const script = (conversation) => {
      onCall();
      return echoScript(conversation);
    };
    [redis, model] = await Promise.all([startRedis(), startProvider({ apiKey: MODEL_KEY, script })]);
    standIns = await startStandIns({ modelUrl: model.url, redis });
    // With one slot, nothing writes to the data folders while the model is being asked.
    const workerEnv = { ...standIns.workerEnv("worker"), BENCHGATE_CONCURRENCY: "1" };
    daemons = [startDaemon(["serve"], standIns.serverEnv), startDaemon(["worker"], workerEnv)];
    await Promise.all([daemons[0].printed("is listening"), daemons[1].printed("is ready")]);
  });

  afterAll(async () => {
    await Promise.all(daemons.map((daemon) => daemon.stop("SIGKILL")));
    await Promise.all([standIns.close(), model.close(), redis.stop()]);
  });

  it.each([
    ["deleted", "Say the task again.", "success"],
    ["changed in place", "Just mumble.", "failure"],
  ])("leaves the verdict as it should be when they are %s", { timeout: 240_000 }, async (how, system, conclusion) => {
    const folders = [
      join(standIns.serverEnv.BENCHGATE_DATA_DIR, "blobs"),
      standIns.workerEnv("worker").BENCHGATE_DATA_DIR,
    ];
    let calls = 0;
    onCall = () => {
      if (++calls === 5) for (const file of folders.flatMap((folder) => filesIn(folder))) BYTE_DAMAGE[how](file);
    };
    const policy = { model: "openai/echo", gate: { tolerance: 30, maxCostIncrease: 3 } };
    const files = { ...policyFile(policy), ...askingAgent(), ...echoSuite(4) };
    const repository = standIns.github.createRepository(`acme/${conclusion}`, { files });
    const pull = await repository.open({ files: askingAgent(system) });
    await pull.label();
    await pull.until(({ detailsUrl }) => detailsUrl?.includes("/assessments/"));
    const check = await pull.until(undefined, 200_000);
    expect(calls).toBeGreaterThan(5);
    expect(check.conclusion, check.summary).toBe(conclusion);
    expect(check.summary).toContain(`from 100.0% to ${conclusion === "success" ? "100.0" : "0.0"}%`);
  });
});
