import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { openSync, readdirSync } from "node:fs";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { InputError } from "../../src/util/errors.ts";
import { quote } from "../../src/util/shell.ts";
import { openSandbox } from "../../src/worker/sandbox/open.ts";
import { createExcerpt } from "../../src/worker/sandbox/process/output.ts";
import { procFile } from "../../src/worker/sandbox/process/processes.ts";
import { describeWith } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { useImage } from "../trial/image.ts";

afterEach(() => vi.restoreAllMocks());

test("on macOS, the refusal says how to go on", async () => {
  vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  await expect(openSandbox()).rejects.toThrow(/need Linux.*--sandbox none/);
});

test.runIf(process.platform === "linux")("where no sandbox works, the refusal gives each one's reason", async () => {
  const fail = (reason) => `#!/bin/sh\necho ${reason} >&2; exit 1`;
  const { PATH } = process.env;
  process.env.PATH = `${scratch({ bwrap: fail("No namespaces"), podman: fail("No storage"), docker: fail("No daemon") })}:${PATH}`;
  const refusal = await openSandbox().catch((error) => error);
  process.env.PATH = PATH;
  expect(refusal).toBeInstanceOf(InputError);
  expect(refusal.message).toMatch(/bubblewrap: .*No namespaces\n.*No storage.*No daemon\nInstall bubblewrap/);
});

test("quoted text reaches a command unchanged", () => {
  const text = fc.string({ unit: fc.constantFrom(..."'\"\\$`\n *;é-") });
  const echoed = (value) => spawnSync("sh", ["-c", `printf %s ${quote(value)}`], { encoding: "utf8" }).stdout;
  fc.assert(
    fc.property(text, (value) => echoed(value) === value),
    { numRuns: 40 },
  );
});

test("an excerpt does not depend on how the output was cut into chunks", () => {
  const excerptOf = (chunks) => {
    const excerpt = createExcerpt();
    for (const chunk of chunks) excerpt.add(chunk);
    return excerpt.text();
  };
  fc.assert(
    fc.property(fc.array(fc.nat(100_000), { maxLength: 12 }), (sizes) => {
      const chunks = sizes.map((size, index) => Buffer.alloc(size, 97 + index));
      return excerptOf(chunks) === excerptOf([Buffer.concat(chunks)]);
    }),
  );
});

/** Starts a process that opens a sandbox and then runs `steps`, in which `run(script)` runs a command. */
function startWorker(kind, steps, stdio) {
  const program = `import { openSandbox } from "./src/worker/sandbox/open.ts";
    import { limitsSchema } from "./src/domain/policy/limits.ts";
    const instance = await (await openSandbox("${kind}")).open({ mounts: [], limits: limitsSchema.parse({}) });
    const run = (script) => instance.run({ script, cwd: "/", timeoutS: 600, signal: new AbortController().signal });
    ${steps}`;
  const env = { ...process.env, TMPDIR: scratch() };
  return spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", program], { stdio, env });
}

function workerLife(kind, containers = () => []) {
  test("passes on no file that the worker inherited, and ends when the worker is killed", async () => {
    const seconds = `600.${process.pid}`;
    const isAlive = () => readdirSync("/proc").some((pid) => procFile(`${pid}/cmdline`) === `sleep\0${seconds}\0`);
    const steps = `console.log((await run("bash -c 'cat <&40'; echo Looked")).output); await run("sleep ${seconds}");`;
    const secret = openSync(`${scratch({ secret: "canary" })}/secret`);
    const worker = startWorker(kind, steps, ["ignore", "pipe", "inherit", ...Array(37).fill("ignore"), secret]);
    const [seen] = await once(worker.stdout, "data");
    await vi.waitUntil(isAlive, { timeout: 60_000 });
    worker.kill("SIGKILL");
    await vi.waitUntil(() => !isAlive() && containers().length === 0, { timeout: 60_000 });
    expect(String(seen)).toContain("Looked");
    expect(String(seen)).not.toContain("canary");
  });
}

describeWith(["bubblewrap"], "bubblewrap", () => {
  workerLife("bubblewrap");

  test("leaves no process when the worker is killed while the sandbox is being set up", async () => {
    const command = `sleep 601.${process.pid}`;
    const processes = () => readdirSync("/proc").filter((pid) => procFile(`${pid}/cmdline`).includes(command));
    // The worker stops itself just after it has started bubblewrap, so it never lets the set-up go on.
    const steps = `(await import("node:diagnostics_channel")).subscribe("child_process", () =>
        setImmediate(() => process.kill(process.pid, "SIGSTOP")));
      await run("${command}");`;
    const worker = startWorker("bubblewrap", steps, "inherit");
    // These are the worker, bubblewrap and the sandbox's process 1.
    await vi.waitUntil(() => processes().length >= 3, { timeout: 60_000 }).finally(() => worker.kill("SIGKILL"));
    await vi.waitUntil(() => processes().length === 0, { timeout: 60_000 });
  });
});

describeWith(["podman"], "a container", () => {
  workerLife("container", useImage().containers);
});
