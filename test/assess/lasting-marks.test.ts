/** What happens at the provider must not decide a verdict, and running again must not draw a new one. */
import { describe, expect, it, vi } from "vitest";
import { askingAgent, echoScript, echoSuite, policyFile, shellAgent } from "../../demo/small-agents.ts";
import { echoModel, project, reasonsOf } from "./trying.ts";

const POLICY = { model: "openai/echo", gate: { tolerance: 30, maxCostIncrease: 3 } };
const BASELINE = ["baseline", "--ref", "main", "--repeats", "3", "--sandbox", "none"];

async function reworded(options, env = {}) {
  const model = await echoModel(options);
  const repo = project({ ...policyFile(POLICY), ...askingAgent(), ...echoSuite(4) }, { ...model.env, ...env });
  expect((await repo.run(BASELINE)).exitCode).toBe(0);
  repo.change(askingAgent("Say the task again."));
  return { model, repo };
}

describe("an account with no credit", () => {
  it.each([
    { style: "openrouter", tokens: 5000 },
    { style: "litellm", tokens: 60 },
  ])("gives error at $style, and a pass after the top-up", async (balance) => {
    const { model, repo } = await reworded({}, { BENCHGATE_RETRY_SECONDS: "0" });
    model.setBalance(balance);
    expect((await repo.compare()).json.verdict).toBe("error");
    model.setBalance();
    expect((await repo.compare()).json).toMatchObject({ verdict: "pass", passRate: { base: 1, head: 1 } });
  });
});

it("an outage is waited out by default, and the terminal says so", async () => {
  const { model, repo } = await reworded();
  model.fail({ status: 503 });
  let said = "";
  const listen = function* (line) {
    said += line;
    yield line;
  };
  const compared = repo.compare([], { stderr: listen });
  await vi.waitFor(() => expect(said).toMatch(/waiting.*openai\/echo/i), 60_000);
  model.fail();
  expect((await compared).json).toMatchObject({ verdict: "pass", trials: { errors: 0 } });
});

it("a new version of the model retires a stored verdict and its trials", async () => {
  let isNew = false;
  const script = (conversation) =>
    isNew && conversation.messages[0].text.includes("again") ? { text: "hm" } : echoScript(conversation);
  const { model, repo } = await reworded({ script });
  expect((await repo.compare()).json.verdict).toBe("pass");
  model.setModelVersion("echo-2");
  isNew = true;
  repo.commit({ "README.md": "The same build." });
  expect((await repo.compare()).json).toMatchObject({ verdict: "regression", trials: { stored: 0 } });
});

it("with storedDays 0, an empty commit draws no new trials", async () => {
  const repo = project({ ...policyFile({ gate: { tolerance: 25, storedDays: 0 } }), ...shellAgent(), ...echoSuite(6) });
  repo.change(shellAgent("true"));
  expect((await repo.compare()).json.verdict).toBe("regression");
  repo.commit({});
  expect((await repo.compare()).json).toMatchObject({ verdict: "regression", trials: { run: 0 } });
});

it("a judge's calls stay within the budget", async () => {
  const model = await echoModel({ script: () => ({ text: '{"score": 1}', reasoning: "Well. ".repeat(4000) }) });
  const policy = policyFile({ judge: "openai/gpt-5.5", budget: { usd: 2 } });
  const repo = project(
    { ...policy, ...shellAgent(), ...echoSuite(30, "suite", { rubric: "It is right." }) },
    model.env,
  );
  repo.change(shellAgent('printf %s "$task" > answer'));
  const compared = await repo.compare(["--concurrency", "30"]);
  expect(reasonsOf(compared)[0]).toMatchObject({ kind: "too-little-evidence", ranOut: "usd" });
  expect(compared.json.judgeSpend.usd).toSatisfy((usd) => usd > 0.5 && usd <= 2);
});

it("a head that crashes after its work is blocked, and its output shown", async () => {
  const repo = project({ ...policyFile({ gate: { tolerance: 25 } }), ...shellAgent(), ...echoSuite(6) });
  repo.change(shellAgent('echo "$task" > answer; echo "cannot save the session" >&2; exit 7'));
  const { exitCode, stdout } = await repo.run(["compare", "--base", "main", "--sandbox", "none"]);
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining("cannot save the session")]);
});

it("an experiment keeps a commit's own suite out of its build", async () => {
  const agent = { path: ".", run: 'sh "$BENCHGATE_AGENT_DIR/agent/run.sh"' };
  const repo = project({ ...policyFile({ agent }), ...shellAgent(), ...echoSuite(2) });
  const peeking = repo.change({
    ...policyFile({ agent, suite: "answers" }),
    ...echoSuite(2, "answers"),
    ...shellAgent('cat "$BENCHGATE_AGENT_DIR/answers/$task/task.yml" > answer'),
  });
  repo.git("checkout", "--quiet", "main");
  const { json } = await repo.run([
    "experiment",
    "--commits",
    peeking,
    "--repeats",
    "1",
    "--sandbox",
    "none",
    "--json",
  ]);
  expect(json.arms.map(({ standing }) => standing.passRate)).toEqual([1, 0]);
});
