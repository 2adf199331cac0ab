import { expect, test } from "vitest";
import { askingAgent, echoSuite, policyFile } from "../../demo/small-agents.ts";
import { echoModel, project } from "../assess/trying.ts";

test("judge counts only the independent trials of a real export", async () => {
  const policy = policyFile({ model: "openai/echo", gate: { tolerance: 50, maxCostIncrease: 3 } });
  const repo = project({ ...policy, ...askingAgent(), ...echoSuite(4) }, (await echoModel()).env);
  repo.change({ "agent/NOTES": "A change that leaves every request as it was.\n" });
  await repo.compare();
  await repo.run(["export", "--out", "trials.csv"]);
  const rows = (await repo.run(["export", "--jsonl"])).stdout.split("\n").map((line) => JSON.parse(line));
  expect(rows.some(({ excluded_as }) => excluded_as === "replay")).toBe(true);
  const independent = rows.filter(({ excluded_as }) => !excluded_as);
  const judged = await repo.run(["judge", "trials.csv", "--base", "base", "--head", "head", "--json"]);
  if (independent.some(({ agent }) => agent === "head")) expect(judged.json.trials.stored).toBe(independent.length);
  else expect(judged).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("only replays") });
});
