import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { openSandbox } from "../../src/worker/sandbox/open.ts";
import { procFile } from "../../src/worker/sandbox/process/processes.ts";
import { scratchPath } from "../../src/worker/sandbox/scratch.ts";
import { describeWith } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { useImage } from "./image.ts";
import { ASK_MODEL, PROVIDER_KEY, serve, useRunner } from "./support.ts";

const onLinux = test.runIf(process.platform === "linux");

/** A sleep that no other process has the like of. */
function nap() {
  const seconds = `600.${Math.floor(Math.random() * 1e9)}`;
  const isAlive = () => readdirSync("/proc").some((pid) => procFile(`${pid}/cmdline`) === `sleep\0${seconds}\0`);
  return { command: `sleep ${seconds}`, isAlive };
}

function untilRemoved(file) {
  const root = join(scratchPath(), "..");
  return vi.waitUntil(() => !readdirSync(root).some((name) => existsSync(join(root, name, file))), 30_000);
}

function limits(world) {
  test("ends a flood of output, and keeps its start and end", async () => {
    const { result, detail } = await world.run("echo Start; yes", { limits: { outputMb: 1 } });
    expect(result).toMatchObject({ outcome: "passed", ending: "output" });
    expect(detail.agentOutput).toMatch(/^Start\n.*bytes left out.*limits.outputMb/s);
    expect(detail.agentOutput.length).toBeLessThan(70_000);
  });

  onLinux("ends processes that together take too much memory", async () => {
    const hog = `node -e 'kept = Buffer.alloc(60e6, 1); setTimeout(() => {}, 20000)'`;
    const { result } = await world.run(`${hog} & ${hog} & wait`, { limits: { memoryMb: 120 } });
    expect(result.ending).toBe("memory");
  });

  onLinux("allows no more processes than the limit", async () => {
    const run = "for i in $(seq 40); do sleep 9 & done; sleep 2; echo All started";
    const { result, detail } = await world.run(run, { limits: { processes: 16 } });
    expect(detail.agentOutput).not.toContain("All started");
    expect(result.ending === "processes" || /fork/i.test(detail.agentOutput)).toBe(true);
  });

  onLinux.each([
    ["many files", "for i in $(seq 8); do head -c 900000 /dev/urandom > $TMPDIR/$i; done"],
    ["files with no name", "for i in 3 4 5 6 7; do eval exec $i\\>f; rm f; head -c 900000 /dev/urandom >&$i; done"],
    ["empty files", "for i in $(seq 900); do : > $i; done"],
  ])("ends an agent that fills its disk with %s", async (_, fill) => {
    expect((await world.run(`${fill}; sleep 20`, { limits: { diskMb: 2 } })).result.ending).toBe("disk");
  });

  onLinux("ends all that the agent left running before the verifier starts", async () => {
    const { command, isAlive } = nap();
    const run = `${command} & setsid sh -c '${command} & while :; do : > late; sleep 0.01; done' >/dev/null 2>&1 & sleep 0.2`;
    const { result } = await world.run(run, { task: { verify: "rm late; sleep 0.2; test ! -e late" } });
    expect([result.outcome, isAlive()]).toEqual(["passed", false]);
  });

  onLinux("ends at once when it is aborted, and leaves nothing", async () => {
    const { command, isAlive } = nap();
    const controller = new AbortController();
    const trial = world.run(`echo > marker-of-abort; ${command}`, { signal: controller.signal });
    await vi.waitUntil(isAlive, { timeout: 60_000 });
    controller.abort(new Error("Not wanted"));
    await expect(trial).rejects.toThrow("Not wanted");
    expect(isAlive()).toBe(false);
    await untilRemoved("marker-of-abort");
  });

  onLinux("follows no link and opens no special file of the agent's, and removes them all", async () => {
    const outside = scratch({ secret: "canary-file", "folder/kept": "" });
    const run = `ln -s ${outside}/secret link; ln -s ${outside}/folder tests; ln -s ${outside} up; mkfifo pipe
      rm -r src; ln -s ${outside} src; ln -s loop loop; echo > "$(printf 'bad\\377\\n--x')"
      mkdir -p shut/in; echo > shut/in/file; chmod 000 shut/in shut
      node -e 'for (let i = 0; i < 30; i++) fs.mkdirSync("d".repeat(200)), process.chdir("d".repeat(200))'`;
    const assertions = ["link", "up/secret", "pipe", "loop"].map((file) => ({ file, contains: "canary" }));
    const files = { "workspace/src/secret": "", "tests/new": "" };
    const { result, detail } = await world.run(run, { files, task: { assertions } });
    expect([result.outcome, detail.verifierOutput.match(/Assertion failed/g).length]).toEqual(["failed", 4]);
    expect(detail.diff).toContain(`+link to ${outside}/secret`);
    expect(detail.diff).not.toContain("canary-file");
    expect([readdirSync(`${outside}/folder`), statSync(`${outside}/secret`).uid]).toEqual([["kept"], process.getuid()]);
    await untilRemoved("shut");
  });
}

function isolation(world) {
  const canary = { key: `canary-${randomUUID()}`, calls: 0 };
  beforeAll(async () => {
    vi.stubEnv("CANARY_KEY", canary.key);
    vi.stubEnv("ftp_proxy", canary.key);
    canary.file = join(scratch({ secret: canary.key }), "secret");
    canary.server = await serve((_, response) => response.end(`${++canary.calls} ${canary.key}`));
  });
  afterAll(() => canary.server?.stop());

  test("neither agent nor verifier reaches a key, a file or a server of the host's", async () => {
    const look = `env; cat /proc/*/environ /proc/*/cmdline ${canary.file}; echo x > ${canary.file}; ls ${world.cacheDir}/*
      node -e 'fetch("${canary.server.url}").then((r) => r.text(), () => "refused").then(console.log)'
      node -p '"networks " + Object.keys(os.networkInterfaces())'; grep -E 'CapEff|NoNewPrivs' /proc/self/status; id -u`;
    const { detail } = await world.run(look, { model: "openai/gpt-4o", task: { verify: look } });
    for (const output of [detail.agentOutput, detail.verifierOutput]) {
      expect(output).toMatch(/refused\nnetworks lo\nCapEff:\s+0+\nNoNewPrivs:\s+1\n[1-9]\d*\n$/);
      for (const secret of [canary.key, PROVIDER_KEY, "build-"]) expect(output).not.toContain(secret);
    }
    expect([canary.calls, readFileSync(canary.file, "utf8")]).toEqual([0, canary.key]);
  });

  test("only the agent reaches the gateway", async () => {
    world.provider.reply = () => "Hello.";
    const task = { verify: `OPENAI_BASE_URL=$(cat url) ${ASK_MODEL}` };
    const { result, detail } = await world.run(`echo $OPENAI_BASE_URL > url; ${ASK_MODEL}`, {
      model: "openai/gpt-4o",
      task,
    });
    expect([detail.agentOutput, result.outcome]).toEqual(["Hello.\n", "failed"]);
  });

  test("an agent finds neither the hidden tests, the solution nor another trial, and cannot change its build", async () => {
    const { command, isAlive } = nap();
    const files = { "tests/hidden-test": "", "solution/hidden-solution": "", "workspace/hidden-in-sight": "" };
    const controller = new AbortController();
    const other = world.run(`touch hidden-a ~/hidden-b /tmp/hidden-c /dev/shm/hidden-d; ${command}`, {
      files,
      signal: controller.signal,
    });
    await vi.waitUntil(isAlive, { timeout: 60_000 });
    const look = `find / \\( -path /usr -o -path /proc -o -path /sys -o -name node_modules -o -name include \\) -prune -o -name 'hidden-*' -print 2>/dev/null
      grep -l '^sleep' /proc/*/comm; touch $BENCHGATE_AGENT_DIR/x /x /usr/x 2>&1 | grep -c Read-only`;
    const { detail } = await world.run(look, { files });
    controller.abort();
    await expect(other).rejects.toThrow();
    expect(detail.agentOutput).toBe("/workspace/hidden-in-sight\n3\n");
  });

  test("the agent's variables reach no program that is still privileged", async () => {
    const { detail } = await world.run("tr '\\0' ' ' < /proc/1/environ", { agent: { env: { LD_BIND_NOW: "1" } } });
    expect(detail.agentOutput).toContain("HOME=/home/agent");
    expect(detail.agentOutput).not.toContain("LD_BIND_NOW");
  });
}

describe("with no sandbox, a trial", () => {
  const world = useRunner(() => openSandbox("none"));
  limits(world);

  test("still gets none of the host's variables", async () => {
    vi.stubEnv("CANARY_KEY", "canary");
    const { detail } = await world.run("env", { model: "openai/gpt-4o", task: { verify: "env" } });
    expect(detail.agentOutput + detail.verifierOutput).not.toMatch(/canary/i);
  });
});

describeWith(["bubblewrap"], "in bubblewrap, a trial", () => {
  const world = useRunner(() => openSandbox("bubblewrap"));
  limits(world);
  isolation(world);

  test("is an error, and no failure, when something outside kills its sandbox", async () => {
    const { command, isAlive } = nap();
    const trial = world.run(command);
    await vi.waitUntil(isAlive, { timeout: 60_000 });
    const parentOf = (pid) => /^PPid:\t(\d+)/m.exec(procFile(`${pid}/status`))?.[1];
    const isOurs = (pid) => parentOf(pid) === `${process.pid}`;
    const sandbox = readdirSync("/proc").find((pid) => isOurs(pid) && procFile(`${pid}/cmdline`).includes(command));
    process.kill(Number(sandbox), "SIGTERM");
    expect((await trial).result).toMatchObject({ outcome: "error", fault: { kind: "sandbox" } });
  });
});

describeWith(["podman"], "in a container, a trial", () => {
  const image = useImage();
  const world = useRunner(() => openSandbox("container"));
  limits(world);
  isolation(world);

  test("gets its prompt and the image's variables, and leaves no container", async () => {
    const { result, detail } = await world.run("cat /dev/stdin; echo $FROM_IMAGE > /dev/stderr; exit 125");
    expect([result.exitCode, detail.reply, image.containers()]).toEqual([125, "Do it.", []]);
    expect(detail.agentOutput).toContain("yes\n");
  });

  test("gives its verifier the reply, and takes a receipt from benchgate-test", async () => {
    const tests = `const reply = require("node:fs").readFileSync(process.env.BENCHGATE_REPLY, "utf8");
      require("node:test")("replies", () => require("node:assert").equal(reply, "Lisbon\\n"));`;
    const task = { verify: "benchgate-test tests/a.cjs", receipt: true };
    const { result, detail } = await world.run("echo Lisbon", { task, files: { "tests/a.cjs": tests } });
    expect(result.outcome, detail.verifierOutput).toBe("passed");
  });

  test("needs its programs in the image", async () => {
    expect(await world.unmetNeeds({ task: { needs: ["bash", "go"] } })).toEqual([expect.stringContaining("lacks go,")]);
  });
});
