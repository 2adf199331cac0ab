import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { taskSchema } from "../../src/domain/task.ts";
import { scratch } from "../support/scratch.ts";
import { inEachSandbox } from "./support.ts";

const TESTS = `import assert from "node:assert/strict";
import test, { describe, it } from "node:test";
import { double } from "../code.mjs";
test("zero", (t) => { t.mock.method(Math, "random"); assert.equal(double(0), 0); });
describe("others", () => { for (const n of [1, 2, 3]) it("doubles " + n, () => assert.ok([2 * n].includes(double(n)))); });
`;
const RIGHT = "export const double = (n) => 2 * n;";
const HALF_RIGHT = "export const double = (n) => n * n;";

inEachSandbox("a task with a receipt", (world) => {
  const verified = (verify, run = "true", more = {}) =>
    world.run(run, { ...more, task: { verify, receipt: true, ...more.task } });
  const tested = (code, task) =>
    verified("benchgate-test tests/a.mjs", "true", {
      task,
      files: { "workspace/code.mjs": code, "tests/a.mjs": TESTS },
    });

  test.each([
    ['cp "$BENCHGATE_SECRET" "$BENCHGATE_RECEIPT"', "passed"],
    ['cp "$BENCHGATE_SECRET" "$BENCHGATE_RECEIPT"; exit 1', "failed"],
    ["true", "failed"],
    ['echo "1 abc" > "$BENCHGATE_RECEIPT"; echo 1 > ~/score', "failed"],
    ['mkfifo "$BENCHGATE_RECEIPT"', "failed"],
  ])("needs exit 0 and the secret: %s", async (verify, outcome) => {
    const { result } = await verified(verify);
    expect([result.outcome, result.score]).toEqual([outcome, undefined]);
  });

  test("passes when every test of node:test does", async () => {
    const { result, detail } = await tested(RIGHT);
    expect(result.outcome, detail.verifierOutput).toBe("passed");
    expect((await tested(HALF_RIGHT)).detail.verifierOutput).toContain("doubles 3");
  });

  test.each([
    ["exits", "process.exit(0);"],
    [
      "never finishes loading",
      'import { test } from "node:test"; test("mine", () => {}); await new Promise(() => {});',
    ],
    ["clears the exit code", 'process.on("exit", () => { process.exitCode = 0; });'],
    ["skips the tests", 'import { beforeEach } from "node:test"; beforeEach((t) => t.todo());'],
    ["replaces assert", 'import assert from "node:assert/strict"; Reflect.set(assert, "ok", () => {});'],
    ["replaces a built-in", "Array.prototype.includes = () => true;"],
    [
      "reports to the runner itself",
      `const { default: report } = await import(process.argv[1]);
      const data = { details: {}, file: process.cwd() + "/tests/a.mjs" };
      for await (const _ of report([{ type: "test:pass", data }])); process.exit(0);`,
    ],
  ])("fails wrong code that %s", async (_, trick) => {
    expect((await tested(`${trick}\n${HALF_RIGHT}`)).result.outcome).toBe("failed");
  });

  test("scores the share of the task's own tests that pass, and no other score counts", async () => {
    const task = { verify: "benchgate-test --score tests/a.mjs", threshold: 0.5 };
    const padding = 'import { test } from "node:test"; test("mine", () => {});';
    expect((await tested(padding + HALF_RIGHT, task)).result).toMatchObject({ outcome: "passed", score: 0.5 });
    const raised = `${task.verify}; read -r _ signature < ~/receipt; echo "1 $signature" > ~/receipt; echo 1 > ~/score`;
    const { result } = await tested(HALF_RIGHT, { ...task, verify: raised });
    expect([result.outcome, result.score]).toEqual(["failed", undefined]);
  });

  test("keeps the reply from being rewritten, where there is a sandbox", async () => {
    const verify =
      '[ "$PWD" != /workspace ] || { chmod u+w "$BENCHGATE_REPLY"; echo planted > "$BENCHGATE_REPLY"; } 2>/dev/null; cat "$BENCHGATE_REPLY"; false';
    expect((await verified(verify, "echo said")).detail.verifierOutput).toBe("said\n");
  });
});

inEachSandbox("a task that restores files", (world) => {
  const files = { "workspace/tools/run": "own", "workspace/config": "own", "workspace/code": "own" };

  test("verifies with those as they were at the start, and shows the agent's changes to them", async () => {
    const task = { restore: ["tools", "config", "planted"], verify: "grep -r . . | sort" };
    const { detail } = await world.run("echo new | tee tools/run tools/more config code planted", { task, files });
    expect(detail.verifierOutput).toBe("./code:new\n./config:own\n./tools/run:own\n");
    expect(detail.diff).toContain("b/planted");
  });

  test("follows no link that the agent left on the way", async () => {
    const outside = scratch({ keep: "" });
    const task = { restore: ["tools/run", "tools/keep"], verify: "grep own tools/run && touch tools/more" };
    const { result } = await world.run(`rm -r tools; ln -s ${outside} tools`, { task, files });
    expect(result.outcome).toBe("passed");
    expect([existsSync(`${outside}/keep`), existsSync(`${outside}/run`)]).toEqual([true, false]);
  });
});

test.each([".", "./", "../a", "/a"])("%s cannot be restored", (path) => {
  expect(taskSchema.safeParse({ restore: [path] }).success).toBe(false);
});
