import { describe, expect, test } from "vitest";
import { ASK_MODEL, inEachSandbox } from "./support.ts";

const model = "openai/gpt-4o";

inEachSandbox("a trial", (world) => {
  test("runs the build's bin in the workspace, with the prompt on standard input", async () => {
    const { result, detail } = await world.run("writer", {
      build: {
        "bin/writer": '#!/bin/sh\ncat /dev/stdin > out.txt; cat "$BENCHGATE_AGENT_DIR/motto" > /dev/stderr',
        "node_modules/.bin/writer": "-> ../../bin/writer",
        motto: "Onwards",
      },
      task: { prompt: "It's $HOME\n", verify: "cmp out.txt tests/wanted && echo same" },
      files: { "tests/wanted": "It's $HOME\n" },
    });
    expect(result).toMatchObject({ outcome: "passed", ending: "exited", exitCode: 0, paid: { tokens: 0, usd: 0 } });
    expect(detail).toMatchObject({ agentOutput: "Onwards", verifierOutput: "same\n" });
  });

  test("gives the agent its env, and its files with its own variables expanded", async () => {
    // biome-ignore lint/suspicious/noTemplateCurlyInString: these are for Benchgate to expand
    const files = { ".config/a.json": "${OPENAI_BASE_URL} ${EFFORT} ${UNKNOWN} ${constructor} $EFFORT" };
    const env = { EFFORT: "it's $(high)", OPENAI_BASE_URL: "elsewhere" };
    const { detail } = await world.run('echo "$EFFORT"; cat ~/.config/a.json', { model, agent: { env, files } });
    expect(detail.agentOutput).toMatch(
      /^it's \$\(high\)\nhttp:\/\/127\.0\.0\.1:\d+\/v1 it's \$\(high\) \$\{UNKNOWN\} \$\{constructor\} \$EFFORT$/,
    );
  });

  test("starts each trial from the task's files, and shows only the workspace", async () => {
    const files = { "workspace/a": "1", "tests/hidden": "", "solution/a": "2" };
    for (const _ of [1, 2]) {
      const { detail } = await world.run(
        "ls -A . ~ $TMPDIR | grep -v :; cat a; echo 2 | tee a b ~/c $TMPDIR/d >/dev/null",
        { files },
      );
      expect(detail.agentOutput.split(/\s+/)).toEqual(["a", "1"]);
    }
  });

  test("replaces whatever the agent left at tests/", async () => {
    const options = { files: { "tests/run.sh": "exit 1" }, task: { verify: "ls tests; sh tests/run.sh" } };
    for (const run of ["mkdir tests; echo true | tee tests/run.sh tests/more", "echo > tests", "ln -s src tests"]) {
      const { result, detail } = await world.run(run, options);
      expect([result.outcome, detail.verifierOutput]).toEqual(["failed", "run.sh\n"]);
    }
  });

  test("lets the verifier decide after a non-zero exit or a timeout", async () => {
    const task = { verify: "test -f done", timeout: 0.5 };
    expect((await world.run("touch done; exit 7", { task })).result).toMatchObject({ outcome: "passed", exitCode: 7 });
    const { result, detail } = await world.run("touch done; trap '' TERM; sleep 600", { task });
    expect(result).toMatchObject({ outcome: "passed", ending: "timeout" });
    expect(detail.agentOutput).toContain("The agent ran out of time");
  });

  test("fails, and is no error, whatever the agent prints, returns or breaks", async () => {
    for (const run of [
      "no-such-program",
      "if then",
      "echo 'bwrap: No permissions to create new namespace' >&2; exit 1",
      "exit 125",
      "kill -9 $$",
      "chmod 000 . ~ $TMPDIR",
      'rm -rf "$PWD"',
      'rm -rf "$PWD"; ln -s ~ "$PWD"',
    ]) {
      const { result } = await world.run(run, { files: { "tests/a": "" }, task: { verify: "test -f done" } });
      expect([run, result.outcome, result.fault]).toEqual([run, "failed", undefined]);
    }
  });

  test("fails a verifier that hangs", async () => {
    const { result, detail } = await world.run("true", { task: { verify: "sleep 600", verifyTimeout: 0.2 } });
    expect(result.outcome).toBe("failed");
    expect(detail.verifierOutput).toContain("The verifier ran out of time");
  });

  test("shows the changes as a unified diff", async () => {
    const files = { "workspace/src/a": "1\n2\n", "workspace/gone": "x\n", "workspace/touched": "t\n" };
    const run = "printf '1\\n3\\n' > src/a; rm gone; touch touched; printf '\\0' > bin; mkdir .git; echo > .git/x";
    expect((await world.run(run, { files })).detail.diff).toBe(
      'Files "/dev/null" and "b/bin" differ (binary, special or too large to show)\n' +
        "--- a/gone\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-x\n" +
        "--- a/src/a\n+++ b/src/a\n@@ -1,2 +1,2 @@\n 1\n-2\n+3\n",
    );
  });

  test("takes the first edit from the workspace, though the file is written again", async () => {
    const { measures } = (await world.run("sleep 0.3; echo 1 > a; sleep 1; echo 2 > a")).result;
    expect(measures.firstEditS).toBeGreaterThan(0.25);
    expect(measures.durationS - measures.firstEditS).toBeGreaterThan(0.9);
    expect((await world.run("ls")).result.measures.firstEditS).toBeUndefined();
  });

  test("checks assertions, and names each that fails", async () => {
    const holding = [
      { file: "a", contains: "two", lacks: "three", matches: "^t.o$" },
      { file: "b", exists: false },
    ];
    const failing = [
      { file: "a", contains: "x", lacks: "one", matches: "^wo" },
      { file: "b" },
      { file: "a", exists: false },
    ];
    const run = (assertions) => world.run("printf 'one\\ntwo\\n' > a", { task: { verify: undefined, assertions } });
    expect((await run(holding)).result.outcome).toBe("passed");
    const { result, detail } = await run(failing);
    expect(result.outcome).toBe("failed");
    expect(detail.verifierOutput.replaceAll("Assertion failed: ", "").trim().split("\n")).toEqual([
      'a does not contain "x"',
      'a should not contain "one"',
      "a does not match /^wo/",
      "b does not exist",
      "a should not exist",
    ]);
  });

  test.each([
    ["echo 0.8 > $BENCHGATE_SCORE", "passed", 0.8],
    ["echo 0.79 > $BENCHGATE_SCORE", "failed", 0.79],
    ["echo 1 > $BENCHGATE_SCORE; exit 1", "failed", 0],
    ["echo Infinity > $BENCHGATE_SCORE", "failed", undefined],
    ["mkfifo $BENCHGATE_SCORE", "failed", undefined],
    ["true", "failed", undefined],
  ])("holds a verifier's score to the threshold: %s", async (verify, outcome, score) => {
    const { result } = await world.run("echo 1 > ~/score", { task: { verify, threshold: 0.8 } });
    expect([result.outcome, result.score]).toEqual([outcome, score]);
  });

  test("says that the worker lacks what the task needs, before the agent runs", async () => {
    const { result, detail } = await world.run("echo ran", { task: { needs: ["no-such-compiler"] } });
    expect(result).toMatchObject({ outcome: "error", fault: { kind: "unmet-need" } });
    expect([result.fault.message, detail.agentOutput]).toEqual([expect.stringContaining("no-such-compiler"), ""]);
  });

  test("runs a command once a turn, with what was asked before", async () => {
    const task = { prompts: ["First.", "Second."] };
    const { detail } = await world.run('echo "[$BENCHGATE_TURN]" >> ~/turns; cat ~/turns -', { task });
    expect(detail.agentOutput).toMatch(
      /^\[1\]\nFirst\.\[1\]\n\[2\]\n.*<earlier-request>\nFirst\.\n.*now:\n\nSecond\.$/s,
    );
  });

  describe("with a model", () => {
    test("is measured at the gateway, and its verifier reads the transcript", async () => {
      world.provider.reply = () => "Forty-two.";
      const spent = [];
      const task = { verify: 'grep -q Forty-two "$BENCHGATE_TRANSCRIPT"' };
      const { result, detail } = await world.run(ASK_MODEL, { model, task, spent: (total) => spent.push(total) });
      expect(result).toMatchObject({
        outcome: "passed",
        measures: { tokens: 110, modelCalls: 1 },
        paid: { tokens: 110 },
      });
      expect([detail.agentOutput, spent.at(-1)]).toEqual(["Forty-two.\n", result.paid]);
    });

    test("replays a recording, though its folders differ", async () => {
      const run = `{ pwd; echo ~ $TMPDIR $BENCHGATE_AGENT_DIR; ls -l; } | ${ASK_MODEL}`;
      const options = { model, files: { "workspace/a": "" } };
      const { recording } = await world.run(run, options);
      const { result } = await world.run(run, { ...options, build: { other: "" }, replay: { recording } });
      expect(result).toMatchObject({ paid: { tokens: 0 }, replayed: { calls: 1 } });
    });

    test("is an error when the provider is down or has no key", async () => {
      world.provider.reply = () => 503;
      for (const name of [model, "anthropic/claude"])
        expect((await world.run(ASK_MODEL, { model: name })).result).toMatchObject({
          outcome: "error",
          fault: { kind: "provider" },
        });
    });

    test("ends an agent that runs out of tokens, which is its own doing", async () => {
      world.provider.reply = () => "More.";
      const options = { model, limits: { tokens: 150 }, task: { verify: "false" } };
      const { result } = await world.run(`while :; do echo again | ${ASK_MODEL}; done`, options);
      expect(result).toMatchObject({ outcome: "failed", ending: "tokens" });
    });
  });
});

inEachSandbox("a check of a task", (world) => {
  const task = {
    verify: 'test "$(cat a)" = right && test ! -e old && test ! -e solve.sh && grep -q Said $BENCHGATE_TRANSCRIPT',
  };
  const files = {
    "workspace/a": "start",
    "workspace/old": "",
    "solution/a": "right",
    "solution/solve.sh": "rm old",
    "solution/transcript.json": '{"steps": [{"message": "Said"}]}',
    "wrong/a": "wrong",
    "broken/solve.sh": "echo Oops; exit 3",
  };

  test("fails untouched and with a wrong overlay, and passes with the solution", async () => {
    const results = await Promise.all(
      [undefined, "wrong", "solution"].map((name) => world.check(name, { task, files })),
    );
    expect(results.map(({ outcome }) => outcome)).toEqual(["failed", "failed", "passed"]);
  });

  test("is an error when the overlay is missing or its script fails", async () => {
    expect((await world.check("absent", { task, files })).fault.message).toBe("sample has no folder absent/.");
    expect((await world.check("broken", { task, files })).fault.message).toMatch(/exited with 3:\nOops/);
  });
});
