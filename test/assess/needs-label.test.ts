import { expect, it } from "vitest";
import { echoSuite, policyFile, shellAgent } from "../../demo/small-agents.ts";
import { project } from "./trying.ts";

const agent = { path: "agent", build: "cp prompts/system.txt agent/", run: 'sh "$BENCHGATE_AGENT_DIR/run.sh"' };
const FILES = { ...policyFile({ agent }), ...shellAgent(), ...echoSuite(1), "prompts/system.txt": "Be good." };

it.each([
  ["docs", { "docs/guide.md": "Hello." }, [], 0, "builds the same agent"],
  ["docs, where it may not build", { "docs/guide.md": "Hello." }, ["--no-build"], 3, "may go into"],
  ["the suite", echoSuite(2), ["--no-build"], 0, "changes no gated path"],
  ["a file that the build reads", { "prompts/system.txt": "Be bad." }, [], 3, "system.txt"],
  ["the model", policyFile({ agent, model: "openai/echo" }), [], 3, "benchgate.yml"],
])("needs-label on a change to %s", async (_, change, flags, exitCode, reason) => {
  const repo = project(FILES);
  repo.change(change);
  expect(await repo.run(["needs-label", "--base", "main", "--sandbox", "none", "--json", ...flags])).toMatchObject({
    exitCode,
    json: { needed: exitCode === 3, reason: expect.stringContaining(reason) },
  });
});
