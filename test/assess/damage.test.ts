import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { askingAgent, echoScript, echoSuite, policyFile } from "../../demo/small-agents.ts";
import { echoModel, project } from "./trying.ts";

/** Its blobs and cache are deleted during the third model call. */
async function losingItsFiles() {
  let calls = 0;
  const model = await echoModel({
    script(conversation) {
      if (++calls === 3)
        for (const name of ["blobs", "cache"])
          rmSync(join(repo.settings.BENCHGATE_DATA_DIR, name), { recursive: true });
      return echoScript(conversation);
    },
  });
  const policy = policyFile({ model: "openai/echo", gate: { tolerance: 30, maxCostIncrease: 3 } });
  const repo = project({ ...policy, ...askingAgent(), ...echoSuite(4) }, { ...model.env, BENCHGATE_CONCURRENCY: "1" });
  return repo;
}

it("compare makes its files again and reaches the verdict", async () => {
  const repo = await losingItsFiles();
  repo.change(askingAgent("Say the task again."));
  expect((await repo.compare()).json).toMatchObject({ verdict: "pass", passRate: { base: 1, head: 1 } });
});

it("baseline makes its files again and finishes", async () => {
  const repo = await losingItsFiles();
  const { exitCode, stderr } = await repo.run(["baseline", "--ref", "main", "--repeats", "2", "--sandbox", "none"]);
  expect(exitCode, stderr).toBe(0);
});
