import {
  chmodSync,
  existsSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { assertUndamaged, cachedTree } from "../../src/worker/cache/cached-tree.ts";
import { copyTree, digestOfTree, stampOfTree } from "../../src/worker/cache/trees.ts";
import { openSandbox } from "../../src/worker/sandbox/open.ts";
import { createCopies } from "../../src/worker/trial/workspace/copies.ts";
import { filesIn, flip, TREE_DAMAGE } from "../support/damage.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { ASK_MODEL, inEachSandbox, useRunner } from "./support.ts";

vi.mock("../../src/worker/cache/trees.ts", { spy: true });

/** Gives trials blobs that behave as a worker's do. */
function checkInputs(world) {
  beforeAll(() => {
    const { runTrial } = world.runner;
    world.runner.runTrial = (spec, context) => {
      // Like the store, this rejects for a blob that is not there.
      const path = (digest) => context.blobs.path(digest).then(realpath);
      return runTrial(spec, { ...context, blobs: { ...context.blobs, path } });
    };
  });
}

const OPTIONS = {
  build: { "of-build": "#!/bin/sh\necho built" },
  files: { "workspace/input": "given\n", "tests/of-task": "hidden\n" },
  task: { setup: "echo set up > of-setup", verify: 'test "$(ls tests) $(cat tests/*)" = "of-task hidden"' },
};
const SHOW = 'ls; ls "$BENCHGATE_AGENT_DIR"; "$BENCHGATE_AGENT_DIR/of-build"; cat input of-setup';
const SHOWN = "input\nof-setup\nof-build\nbuilt\ngiven\nset up\n";

inEachSandbox("a damaged cache", (world) => {
  checkInputs(world);
  const cached = (name) => {
    const files = filesIn(world.cacheDir, name);
    expect(files).toHaveLength(1);
    return files[0];
  };
  const expectSound = async () => {
    const { result, detail } = await world.run(SHOW, OPTIONS);
    expect([result.outcome, detail.agentOutput]).toEqual(["passed", SHOWN]);
  };

  test.each(Object.entries(TREE_DAMAGE))("is made again when a file is %s between trials", async (_, damage) => {
    await expectSound();
    for (const name of ["of-build", "of-task", "of-setup"]) damage(cached(name));
    await expectSound();
  });

  test.each(["of-build", "of-task", "of-setup"])("gives a paid error when %s changes during a trial", async (name) => {
    world.provider.reply = () => {
      flip(cached(name));
      return "Done.";
    };
    const { result, recording } = await world.run(ASK_MODEL, { ...OPTIONS, model: "openai/gpt-4o" });
    expect(result).toMatchObject({ outcome: "error", fault: { kind: "worker" }, paid: { tokens: 110 } });
    expect(recording).toBeUndefined();
    await expectSound();
  });

  test("does not keep a trial from running live when its recording is lost", async () => {
    world.provider.reply = () => "Done.";
    const options = { ...OPTIONS, model: "openai/gpt-4o", replay: { recording: "0".repeat(64) } };
    const { result } = await world.run(ASK_MODEL, options);
    expect(result).toMatchObject({ outcome: "passed", paid: { tokens: 110 }, replayed: undefined });
  });

  test("is not made again while it is sound, and is when all of it is deleted", async () => {
    await expectSound();
    const before = cached("of-setup");
    await expectSound();
    expect(cached("of-setup")).toBe(before);
    rmSync(world.cacheDir, { recursive: true });
    await expectSound();
  });
});

describe("with no sandbox, an agent that writes to its build", () => {
  const world = useRunner(() => openSandbox("none"));
  checkInputs(world);

  test("keeps its own outcome, and leaves nothing for a trial beside it or after it", async () => {
    const run = () =>
      world.run(`cd "$BENCHGATE_AGENT_DIR"; echo mine >> notes; ${ASK_MODEL}; cat notes`, {
        build: { notes: "clean\n" },
        task: { verify: "false" },
        model: "openai/gpt-4o",
      });
    // The model answers once both of the first two agents have written.
    const bothWrote = new Promise((resolve) => {
      world.provider.reply = () => (world.provider.requests.length >= 2 && resolve("Done.")) || bothWrote;
    });
    for (const { result, detail } of [...(await Promise.all([run(), run()])), await run()])
      expect([result.outcome, detail.agentOutput]).toEqual(["failed", "Done.\nclean\nmine\n"]);
  });
});

describe("a spare workspace", () => {
  async function makeSpare() {
    const original = scratch(Object.fromEntries(Array.from({ length: 250 }, (_, index) => [`${index}`, "text"])));
    const copies = createCopies();
    onTestFinished(copies.close);
    // By this clock every copy is slow, so a spare is made. It is ready once it has been stamped.
    let now = 0;
    const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 1000));
    stampOfTree.mockClear();
    await copies.take(original).finally(() => clock.mockRestore());
    await vi.waitUntil(() => stampOfTree.mock.settledResults[0]?.type === "fulfilled", 30_000);
    return { spare: stampOfTree.mock.calls[0][0], take: () => copies.take(original) };
  }

  test("is used while it is unchanged", async () => {
    const { spare, take } = await makeSpare();
    expect(await take()).toBe(spare);
  });

  test.each(Object.entries(TREE_DAMAGE))("with a file that is %s is not used", async (_, damage) => {
    const { spare, take } = await makeSpare();
    damage(join(spare, "7"));
    expect(await take()).not.toBe(spare);
  });
});

test("a copy of a tree keeps modes and times, and keeps links as links", async () => {
  const [from, to] = [scratch({ "folder/file": "text" }), join(scratch(), "copy")];
  symlinkSync(scratch({ outside: "" }), join(from, "link"));
  chmodSync(join(from, "folder/file"), 0o751);
  const paths = ["folder", "folder/file", "link"];
  for (const path of paths) lutimesSync(join(from, path), 1e9, 1e9);
  await copyTree(from, to);
  expect(await digestOfTree(to)).toBe(await digestOfTree(from));
  expect(paths.map((path) => lstatSync(join(to, path)).mtimeMs)).toEqual([1e12, 1e12, 1e12]);
});

describe("a cached tree", () => {
  const fill = async (files) => writeFiles(files, { "a/b": "text" });

  test("replaces an unstamped one, as version 0.1.0 left them", async () => {
    const folder = scratch({ "files/a/b": "who knows" });
    expect(readFileSync(join(await cachedTree(folder, fill), "a/b"), "utf8")).toBe("text");
    expect(existsSync(join(folder, "files"))).toBe(false);
  });

  test("cannot be reached through the data folder while it is being made", async () => {
    const root = scratch();
    await cachedTree(join(root, "key"), async (files) => {
      await fill(files);
      expect(filesIn(root)).toEqual([]);
    });
  });

  test.runIf(process.platform === "linux")("shows a change to a file whose name is not UTF-8", async () => {
    const odd = (files) => Buffer.concat([Buffer.from(`${files}/`), Buffer.from([0xff])]);
    const files = await cachedTree(join(scratch(), "key"), async (files) => {
      mkdirSync(files);
      writeFileSync(odd(files), "text");
    });
    await assertUndamaged(files);
    flip(odd(files));
    await expect(assertUndamaged(files)).rejects.toThrow("damaged");
  });

  const hasOtherDisk = existsSync("/dev/shm") && statSync("/dev/shm").dev !== statSync(tmpdir()).dev;
  test.runIf(hasOtherDisk)("is copied to a data folder on another file system", async () => {
    const root = mkdtempSync("/dev/shm/benchgate-test-");
    onTestFinished(() => rmSync(root, { recursive: true }));
    const files = await cachedTree(join(root, "key"), async (files) => {
      await fill(files);
      symlinkSync("a/b", join(files, "link"));
    });
    expect(readFileSync(join(files, "link"), "utf8")).toBe("text");
    expect(await cachedTree(join(root, "key"), fill)).toBe(files);
  });
});
