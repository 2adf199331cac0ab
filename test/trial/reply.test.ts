import { expect, test } from "vitest";
import { taskSchema } from "../../src/domain/task.ts";
import { inEachSandbox } from "./support.ts";

const asserting = (...assertions) => ({ verify: undefined, assertions });

inEachSandbox("the reply", (world) => {
  test("is standard output alone, byte for byte", async () => {
    const task = { verify: 'od -An -tx1 "$BENCHGATE_REPLY"' };
    const { detail } = await world.run("printf a; echo progress > /dev/stderr; printf '\\377' > /dev/stdout", { task });
    expect(detail.verifierOutput.trim()).toBe("61 ff");
    expect(detail.agentOutput).toContain("progress");
  });

  test("is what an assertion with no file is about", async () => {
    const task = asserting({ contains: "Lisbon", lacks: "Porto", matches: "^Lisbon$" });
    expect((await world.run("echo Lisbon; echo Porto >&2", { task })).result.outcome).toBe("passed");
    const { result, detail } = await world.run("echo Lisbon >&2", { task });
    expect([result.outcome, detail.reply]).toEqual(["failed", ""]);
    expect(detail.verifierOutput).toContain('the reply does not contain "Lisbon"');
  });

  test("is checked whole, though only its start and end are kept", async () => {
    const run = "seq 100000; echo middle; seq 100000";
    const { result, detail } = await world.run(run, { task: asserting({ contains: "middle" }) });
    expect([result.outcome, detail.reply.includes("middle")]).toEqual(["passed", false]);
    expect((await world.run(run, { task: asserting({ lacks: "middle" }) })).result.outcome).toBe("failed");
  });

  test("fails an assertion when it is too long to check, and holds no note of Benchgate's", async () => {
    const { result, detail } = await world.run("yes", { task: asserting({ lacks: "no" }), limits: { outputMb: 17 } });
    expect(result).toMatchObject({ outcome: "failed", ending: "output" });
    expect(detail.verifierOutput).toContain("too long to check");
    expect(detail.reply).not.toContain("outputMb");
  });

  test("is the last turn's, and none if that turn is not reached", async () => {
    const options = { task: { prompts: ["a", "b"] }, limits: { outputMb: 1 } };
    expect((await world.run("echo $BENCHGATE_TURN", options)).detail.reply).toBe("2\n");
    expect((await world.run("yes", options)).detail.reply).toBe("");
  });

  test("of a task's own attempt is its last answer, or else what its script prints", async () => {
    const files = {
      "printed/solve.sh": "echo Lisbon",
      "written/solve.sh": "echo Porto",
      "written/transcript.json": '{"steps": [{"source": "agent", "message": "Lisbon"}]}',
      "wrong/solve.sh": "echo Lisbon >&2",
    };
    const task = { ...asserting({ contains: "Lisbon" }), prompt: "Lisbon or Porto?" };
    const checks = [undefined, "printed", "written", "wrong"].map((name) => world.check(name, { task, files }));
    expect((await Promise.all(checks)).map(({ outcome }) => outcome)).toEqual(["failed", "passed", "passed", "failed"]);
  });
});

inEachSandbox("a crash", (world) => {
  test("in an earlier turn shows in the exit code", async () => {
    const { result, detail } = await world.run("[ $BENCHGATE_TURN != 2 ] || exit 5", {
      task: { prompts: ["a", "b", "c"] },
    });
    expect(result).toMatchObject({ ending: "exited", exitCode: 5 });
    expect(detail.agentOutput).toContain("Turn 2 exited with 5");
  });

  test.each([
    ["kill -s KILL $$", 137],
    ["exec node -e 'process.abort()'", 134],
  ])("by a signal shows in the exit code: %s", async (run, exitCode) => {
    expect((await world.run(run)).result).toMatchObject({ ending: "exited", exitCode });
  });
});

test.each([{}, { exists: true }, { exists: true, contains: "a" }])("%j is no assertion on the reply", (assertion) => {
  expect(taskSchema.safeParse({ assertions: [assertion] }).error.message).toContain("about the reply");
});
