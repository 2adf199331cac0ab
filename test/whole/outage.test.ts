import { expect, it, onTestFinished } from "vitest";
import { startProvider } from "../../demo/model/provider/provider.ts";
import { startDaemon } from "../../demo/process.ts";
import { startRedis } from "../../demo/redis.ts";
import { askingAgent, echoScript, echoSuite, policyFile } from "../../demo/small-agents.ts";
import { MODEL_KEY, startStandIns } from "../../demo/stand-ins.ts";
import { describeWith } from "../support/needs.ts";

describeWith(["redis-server", "bubblewrap"], "a provider's outage", () => {
  it("shows in the check while it is waited out, and leaves no mark", async () => {
    const redis = await startRedis();
    const model = await startProvider({ script: echoScript, apiKey: MODEL_KEY });
    const standIns = await startStandIns({ modelUrl: model.url, redis });
    const [server, worker] = [
      startDaemon(["serve"], standIns.serverEnv),
      startDaemon(["worker"], standIns.workerEnv("w")),
    ];
    onTestFinished(async () => {
      await Promise.all([worker.stop(), server.stop()]);
      await Promise.all([standIns.close(), model.close(), redis.stop()]);
    });
    await Promise.all([server.printed("is listening"), worker.printed("is ready")]);

    const policy = policyFile({ model: "openai/echo", publish: false, gate: { tolerance: 30, maxCostIncrease: 3 } });
    const files = { ...policy, ...askingAgent(), ...echoSuite(4) };
    const pull = await standIns.github
      .createRepository("acme/agent", { files })
      .open({ files: askingAgent("Say it.") });
    model.fail({ status: 503, after: 3 });
    await pull.label();
    const waiting = await pull.until(({ title }) => title.includes("Waiting for the model's provider"));
    expect(waiting.summary).toContain("HTTP 503");
    model.fail();
    expect((await pull.until()).conclusion).toBe("success");
  });
});
