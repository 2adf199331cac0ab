import { describe, expect, it, vi } from "vitest";
import { askingAgent, echoSuite, policyFile, shellAgent } from "../../demo/small-agents.ts";
import { echoModel, project, reasonsOf } from "./trying.ts";

const POLICY = { model: "openai/echo", gate: { tolerance: 30, maxCostIncrease: 3 } };
const asking = (policy = {}) => ({ ...policyFile({ ...POLICY, ...policy }), ...askingAgent(), ...echoSuite(4) });

describe("compare with a model", () => {
  it("counts the tokens that the provider counted", async () => {
    const model = await echoModel();
    const repo = project(asking(), model.env);
    repo.change(askingAgent("Say the task again."));
    const { json } = await repo.compare(["--repeats", "2"]);
    const { input, output } = model.totals();
    expect(json).toMatchObject({ trials: { run: 16, errors: 0 }, spend: { tokens: input + output } });
  });

  it("counts a merged head's replayed trials as the next comparison's base", async () => {
    const repo = project(asking(), (await echoModel()).env);
    const merged = repo.change({ "agent/notes.txt": "The model never sees this." });
    expect((await repo.compare()).json).toMatchObject({ verdict: "pass", saved: { tokens: expect.any(Number) } });
    repo.git("branch", "--force", "main", merged);
    repo.change(askingAgent("Say the task again."));
    const { json } = await repo.compare(["--repeats", "1"]);
    expect(json.trials.run).toBe(4);
  });

  it("measures a change of model alone", async () => {
    const model = await echoModel({
      script: ({ model, messages }) => ({ text: model === "echo" ? messages.at(-1).text : "hm" }),
    });
    const repo = project(asking(), model.env);
    repo.change(policyFile({ ...POLICY, model: "openai/smaller" }));
    expect((await repo.compare()).json.verdict).toBe("regression");
  });

  it("gives error in an outage, and a verdict once it is over", async () => {
    const model = await echoModel();
    const repo = project(asking(), { ...model.env, BENCHGATE_RETRY_SECONDS: "0" });
    repo.change(askingAgent("Say the task again."));
    model.fail({ status: 503, after: 3 });
    expect(await repo.compare()).toMatchObject({ exitCode: 3, json: { verdict: "error" } });
    model.fail();
    expect((await repo.compare()).json).toMatchObject({ verdict: "pass", trials: { errors: 0 } });
  });

  it("spends no budget on an agent that never reaches the gateway", async () => {
    const model = await echoModel();
    const repo = project({ ...asking(), ...shellAgent('echo "$task" > answer; echo "offline $task"') }, model.env);
    repo.change(askingAgent());
    const compared = await repo.compare();
    expect(compared.json.verdict).toBe("error");
    expect(reasonsOf(compared)[0]).toMatchObject({
      kind: "agent-did-not-start",
      side: "base",
      output: expect.stringContaining("offline"),
    });
    expect(compared.json.trials.run).toBeLessThanOrEqual(6);
  });

  it("blocks a head that no longer starts", async () => {
    const repo = project(asking(), (await echoModel()).env);
    repo.change(shellAgent("echo cannot find module; exit 1"));
    const compared = await repo.compare();
    expect(compared.exitCode).toBe(1);
    expect(reasonsOf(compared)[0]).toMatchObject({ kind: "agent-did-not-start", side: "head", exitCode: 1 });
  });

  it("names the key that is missing, and a model that the operator does not allow", async () => {
    const repo = project(asking());
    repo.change(askingAgent("Say the task again."));
    expect(await repo.compare()).toMatchObject({ exitCode: 3, stdout: expect.stringContaining("OPENAI_API_KEY") });
    const refused = await repo.compare([], { env: { BENCHGATE_ALLOWED_MODELS: "anthropic/*" } });
    expect(refused).toMatchObject({
      exitCode: 3,
      stdout: expect.stringContaining("does not allow the model openai/echo"),
    });
  });

  it("goes on from its finished trials after it is killed", async () => {
    const model = await echoModel();
    const repo = project(asking({ coupling: { enabled: false } }), model.env);
    repo.change(askingAgent("Say the task again."));
    const flags = ["--repeats", "4", "--concurrency", "1"];
    const kill = new AbortController();
    const killed = repo.compare(flags, { cancelSignal: kill.signal, killSignal: "SIGKILL" });
    await vi.waitFor(() => expect(model.totals().requests).toBeGreaterThan(8), { timeout: 60_000, interval: 10 });
    kill.abort();
    await killed;
    const { trials } = (await repo.compare(flags)).json;
    expect(trials.run + trials.stored).toBe(32);
    // One trial was cut short, and one request learns the version of the model.
    expect(model.totals().requests).toBeLessThanOrEqual(34);
  });
});
