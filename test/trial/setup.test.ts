import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openSandbox } from "../../src/worker/sandbox/open.ts";
import { describeWith } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { serve, useRunner } from "./support.ts";

function setUps(kind) {
  const registry = { requests: 0 };
  beforeAll(async () => {
    const folder = scratch({
      "package/package.json": '{"name": "answer", "version": "1.0.0"}',
      "package/index.js": "exports.is = 42",
    });
    execFileSync("tar", ["-czf", "answer.tgz", "package"], { cwd: folder });
    const server = await serve(async ({ url }, response) => {
      registry.requests++;
      if (url === "/held") await registry.whileHeld();
      if (url.endsWith(".tgz")) return response.end(readFileSync(`${folder}/answer.tgz`));
      const version = {
        name: "answer",
        version: "1.0.0",
        dist: { tarball: `${server.url}/answer/-/answer-1.0.0.tgz` },
      };
      response.writeHead(url === "/answer" ? 200 : 404, { "content-type": "application/json" });
      response.end(
        JSON.stringify({ name: "answer", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }),
      );
    });
    Object.assign(registry, server);
  });
  afterAll(() => registry.stop());
  const world = useRunner(
    () => openSandbox(kind),
    () => ({ BENCHGATE_BUILD_REGISTRY: registry.url }),
  );

  test("installs from npm once, and gives each trial its own copy", async () => {
    const task = {
      setup: "npm install answer && node -p 'Math.random()' > stamp && mkdir many && cd many && touch $(seq 300)",
    };
    const options = { task, files: { "workspace/package.json": "{}" } };
    const run = () =>
      world.run(`node -p 'require("answer").is'; cat stamp; echo > node_modules/answer/index.js; rm many/1`, options);
    const [first, second] = await Promise.all([run(), run()]);
    const { requests } = registry;
    const third = await run();
    expect(first.detail.agentOutput).toMatch(/^42\n0\.\d+\n$/);
    expect([second, third].map(({ detail }) => detail.agentOutput)).toEqual([
      first.detail.agentOutput,
      first.detail.agentOutput,
    ]);
    expect([registry.requests, third.detail.diff]).toEqual([
      requests,
      expect.stringMatching(/^--- a\/many\/1\n[^/]*\/dev\/null\n$/),
    ]);
  });

  test("asks for the package manager that its workspace names", async () => {
    const files = { "workspace/package.json": '{"packageManager": "pnpm@9.1.2"}' };
    const { result } = await world.run("true", { task: { setup: "pnpm install" }, files });
    expect(result.fault).toMatchObject({ kind: "setup", message: expect.stringContaining("pnpm@9.1.2") });
  });

  test("is an error when it fails, with its output, and is tried again", async () => {
    const run = () =>
      world.run("echo ran", {
        task: { setup: "ls; echo No luck $(node -p 'Math.random()'); exit 3" },
        files: { "tests/a": "" },
      });
    const [first, second] = [await run(), await run()];
    expect(first.result).toMatchObject({
      outcome: "error",
      fault: { kind: "setup", message: expect.stringMatching(/exited with 3.\nNo luck/) },
    });
    expect([first.detail.agentOutput, second.result.fault.message === first.result.fault.message]).toEqual(["", false]);
  });

  test("goes on for one trial when another that waits for it is aborted", async () => {
    const options = { task: { setup: "npm view held; touch ready", verify: "test -f ready" } };
    const abort = new AbortController();
    const aborted = world.run("true", { ...options, signal: abort.signal });
    const kept = world.run("true", options);
    // The set-up waits for the registry, which aborts one trial and answers only once that has ended.
    registry.whileHeld = () => {
      abort.abort();
      return aborted.catch(() => {});
    };
    await expect(aborted).rejects.toThrow();
    expect((await kept).result.outcome).toBe("passed");
  });
}

describe("with no sandbox, a task's setup", () => setUps("none"));
describeWith(["bubblewrap"], "in bubblewrap, a task's setup", () => setUps("bubblewrap"));
