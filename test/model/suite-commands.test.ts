import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { benchgate } from "../support/cli.ts";
import { describeWith } from "../support/needs.ts";
import { scratch, scratchRepository, writeFiles } from "../support/scratch.ts";

const env = { BENCHGATE_DATA_DIR: scratch() };
const suite = (cwd, ...args) => benchgate(["suite", ...args], { cwd, env });
const check = (cwd, ...args) => suite(cwd, "check", ...args, "--sandbox", "none");
const statuses = ({ json }) => Object.fromEntries(json.tasks.map(({ task, status }) => [task, status]));

it("starts a task in the policy's suite that is listed and proven, and never overwrites one", async () => {
  const { dir } = scratchRepository({ ".github/benchgate.yml": "agent: { run: x }\nsuite: evals", "src/a": "" });
  const cwd = join(dir, "src");
  expect((await suite(cwd, "new", "first", "--json")).json).toEqual({ folder: "../evals/first" });
  expect((await suite(cwd, "list")).stdout).toMatch(/first +1 +Make greet\(\)/);
  expect(await check(cwd, "../evals/first", "--repeats", "1")).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining("1 of 1 task proven."),
  });
  expect(await suite(cwd, "new", "first")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("already exists"),
  });
  expect((await suite(cwd, "new", "../escape")).exitCode).toBe(2);
});

it("lists what the policy selects, unless a task is named", async () => {
  const task = "prompt: x\nverify: test -e done";
  const { dir } = scratchRepository({
    ".github/benchgate.yml": "agent: { run: x }\nsuite: suite\ntasks: { exclude: [slow, gpu] }",
    "suite/quick/task.yml": task,
    "suite/slow/task.yml": task,
    "suite/gpu/task.toml": "environment.gpus = 1",
  });
  expect((await suite(dir, "list", "--json")).json.tasks).toMatchObject([{ name: "quick" }]);
  expect((await suite(dir, "list", "--json", "--task", "slow")).json.tasks).toMatchObject([{ name: "slow" }]);
});

describe("suite check", () => {
  const task = (name, verify, files = {}) =>
    Object.fromEntries(
      Object.entries({
        "task.yml": `prompt: Do it.\nverify: ${JSON.stringify(verify)}`,
        "solution/done": "",
        ...files,
      }).map(([path, text]) => [`suite/${name}/${path}`, text]),
    );

  it("names each kind of fault, and exits with 1", async () => {
    const toggle = join(scratch(), "toggle");
    const { dir } = scratchRepository({
      ...task("sound", "test -e done", { "wrong/almost": "" }),
      ...task("too-easy", "true"),
      ...task("too-hard", "echo not yet; false"),
      ...task("too-lax", "test -e done", { "wrong/done": "" }),
      ...task("flaky", `test -e done && { rm ${toggle} 2>/dev/null || ! touch ${toggle}; }`),
      ...task("ignored", "test -e done && test -e tests/helper", { ".gitignore": "helper", "tests/helper": "" }),
    });
    const { stdout, stderr, exitCode } = await check(dir, "--repeats", "2");
    expect(exitCode).toBe(1);
    expect(stderr).toContain("Git ignores these in suite/ignored, so the task lacks them: tests/helper.");
    expect(stdout).toMatchInlineSnapshot(`
      "  Task      Status  Untouched  Solution            Wrong
        flaky     flaky   2 failed   1 passed, 1 failed  -
        ignored   broken  2 failed   2 failed            -
        sound     proven  2 failed   2 passed            2 failed
        too-easy  broken  2 passed   2 passed            -
        too-hard  broken  2 failed   2 failed            -
        too-lax   broken  2 failed   2 passed            2 passed

      flaky: The solution both passed and failed. Look for timing, order or randomness in the verifier.

      ignored: The solution fails. Fix solution/ or the verifier.

      too-easy: The untouched workspace passes, so an agent that does nothing passes. Make the verifier test what the prompt asks for.

      too-hard: The solution fails. Fix solution/ or the verifier.

        │ not yet

      too-lax: The wrong solution passes. Add a test that catches its mistake.

      1 of 6 tasks proven, 4 broken, 1 flaky."
    `);
  });

  it("proves a task with no threshold by its scores", async () => {
    const verify = "cat done > $BENCHGATE_SCORE || echo 0.1 > $BENCHGATE_SCORE";
    const cwd = scratch({
      ...task("sound", verify, { "solution/done": "0.9", "wrong/done": "0.5" }),
      ...task("too-lax", verify, { "solution/done": "0.9", "wrong/done": "0.9" }),
    });
    const ran = await check(cwd, "--json", "--repeats", "1");
    expect(statuses(ran)).toEqual({ sound: "proven", "too-lax": "broken" });
    expect(ran.json.tasks[1].findings).toMatchObject([
      { probe: "wrong", output: "[It scores 0.9, and the solution scores 0.9.]\n" },
    ]);
  });

  it("exits with 3, and fails no task, where the proof cannot be made", async () => {
    const ran = await check(
      scratch({
        ...task("lacking", "", { "task.yml": "prompt: x\nverify: test -e done\nneeds: [no-such-program]" }),
        "suite/unsolved/task.yml": "prompt: x\nverify: test -e done",
      }),
      "--json",
    );
    expect(ran.exitCode).toBe(3);
    expect(statuses(ran)).toEqual({ lacking: "unproven", unsolved: "unproven" });
    expect(ran.json.tasks[0].findings[0].output).toContain("no-such-program");
  });
});

describe("suite add --from-commit", () => {
  const checks = (input, output) => `if (require("../lib/half.js")(${input}) !== ${output}) process.exit(1);\n`;
  const project = () =>
    scratchRepository({
      "package.json": JSON.stringify({ scripts: { test: "node tests/old.js && node lib/half.test.js" } }),
      "lib/half.js": 'module.exports = require("./shift.js");\n',
      "lib/shift.js": "module.exports = (n) => n >> 1;\n",
      "lib/half.test.js": checks(4, 2),
      "tests/old.js": checks(0, 0),
      "suite/other/solution/secret": "",
    });

  it("makes a task that is proven, with the fix and its tests hidden", async () => {
    const { dir, commit } = project();
    const fix = {
      "lib/half.js": "module.exports = (n) => n / 2;\n",
      "lib/shift.js": null,
      "lib/half.test.js": checks(3, 1.5),
    };
    commit(fix, "Halve odd numbers: don't round\n\nhalf(3) gave 1.\n\nSigned-off-by: maintainer <m@example.com>");
    const { folder } = (await suite(dir, "add", "--from-commit", "HEAD", "--json")).json;
    expect(folder).toBe("suite/halve-odd-numbers-don-t-round");
    const [{ prompts }] = (await suite(dir, "list", folder, "--json")).json.tasks;
    expect(prompts).toEqual(["Halve odd numbers: don't round\n\nhalf(3) gave 1."]);
    expect(readFileSync(join(dir, folder, "workspace/lib/half.test.js"), "utf8")).toBe(checks(4, 2));
    expect(existsSync(join(dir, folder, "workspace/suite"))).toBe(false);
    expect((await check(dir, folder, "--repeats", "1")).exitCode).toBe(0);
  });

  it.each([
    [{ "lib/half.js": "" }, "HEAD", "changes no test"],
    [{ "tests/new.js": "" }, "HEAD", "changes only tests"],
    [{}, "HEAD^", "has no parent"],
    [{}, "nowhere", "names no commit"],
  ])("says why a commit will not do: %#", async (change, ref, message) => {
    const { dir, commit } = project();
    commit(change);
    expect(await suite(dir, "add", "--from-commit", ref)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining(message),
    });
    expect(existsSync(join(dir, "suite/change"))).toBe(false);
  });
});

describe("a sample of the bundled suite", () => {
  async function expectProven(names, ...options) {
    const ran = await suite(".", "check", "--json", "--repeats", "1", ...options, "--task", ...names);
    expect(statuses(ran), ran.stdout).toEqual(Object.fromEntries(names.map((name) => [name, "proven"])));
    for (const { runs } of ran.json.tasks) expect(runs.wrong).toEqual({ passed: 0, failed: 1 });
  }

  it("is proven with Node alone", () =>
    expectProven(
      ["js-route-params", "mode-read-only-review", "ext-retire-flags", "turns-todo-dates"],
      "--sandbox",
      "none",
    ));

  it.each(["exit", "reallyExit"])("is not satisfied by an early process.%s(0)", async (exit) => {
    const dir = scratch();
    cpSync("suite/js-price-label", join(dir, "suite/early"), { recursive: true });
    writeFiles(dir, { "suite/early/wrong/src/price.js": `export const formatPrice = process.${exit}(0);\n` });
    expect((await check(dir, "--repeats", "1")).exitCode).toBe(0);
  });

  describeWith(["bubblewrap", "python3", "g++", "make"], "in the sandbox", () => {
    it("is proven in other languages", () => expectProven(["py-keyset-pages", "cpp-version-order"]));
  });

  describeWith(["bubblewrap", "a download"], "after its setup", () => {
    it("is proven in TypeScript", () => expectProven(["ts-typed-emitter"]));
  });
});
