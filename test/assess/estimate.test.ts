import { expect, it } from "vitest";
import { askingAgent, echoSuite, policyFile } from "../../demo/small-agents.ts";
import { echoModel, project } from "./trying.ts";

const POLICY = { model: "openai/gpt-4.1", gate: { maxCostIncrease: 3 } };
const asking = (policy = {}) => ({ ...policyFile({ ...POLICY, ...policy }), ...askingAgent(), ...echoSuite(6) });

it("estimates with no model call: from the limits at first, and within a factor of two once there is history", async () => {
  const model = await echoModel();
  const repo = project(asking(), model.env);
  const merged = repo.change(askingAgent("Say the task again."));
  const first = await repo.compare(["--estimate"]);
  expect(first).toMatchObject({ exitCode: 0, json: { basis: "limits", withinBudget: true } });
  expect(first.json.estimate).toMatchObject({ usd: first.json.estimate.trials, minutes: expect.any(Number) });
  expect(model.totals().input).toBe(0);

  await repo.compare();
  expect((await repo.compare(["--estimate"])).json.estimate).toEqual({ trials: 0, usd: 0, minutes: 0 });
  repo.git("branch", "--force", "main", merged);
  repo.change(askingAgent("Say the task once more."));
  const before = model.totals();
  const { estimate, ifReplayed, basis } = (await repo.compare(["--estimate"])).json;
  expect([basis, model.totals()]).toEqual(["history", before]);
  expect(ifReplayed.usd ?? 0).toBeLessThan(estimate.usd);
  const { trials, spend } = (await repo.compare()).json;
  for (const ratio of [trials.run / estimate.trials, spend.usd / estimate.usd])
    expect(Math.abs(Math.log2(ratio))).toBeLessThanOrEqual(1);
});

it("says in words that a budget is too small, and that a commit which does not build has no estimate", async () => {
  const repo = project(asking({ budget: { usd: 1 } }), (await echoModel()).env);
  repo.change(askingAgent("Say the task again."));
  const { stdout } = await repo.run(["compare", "--base", "main", "--sandbox", "none", "--estimate"]);
  expect(stdout).toMatch(/should take about \d+ trials, \$[\d.]+ and .*guesses from its limits.*That is too small/s);
  repo.change({ "agent/package.json": "{" });
  expect(await repo.compare(["--estimate"])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("head does not build"),
  });
});

it("spends nothing on trials in a tier that the model lacks", async () => {
  const repo = project(asking({ access: { serviceTier: "flex" } }), (await echoModel()).env);
  repo.change(askingAgent("Say the task again."));
  const { json } = await repo.compare();
  expect(json).toMatchObject({ verdict: "error", trials: { run: 0 } });
  expect(json.reasons[0].message).toContain("access.serviceTier");
});
