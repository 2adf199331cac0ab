import { describe, expect, test } from "vitest";
import { TRIAL_FORMAT } from "../../src/domain/job.ts";
import { labelled, says } from "./stage.ts";

describe("a verdict under an older trial format", () => {
  async function outdated(verdict, trialFormat) {
    const stage = await labelled();
    const [{ id }] = await stage.assessor.running();
    await stage.assessor.change(id, { trialFormat });
    await stage.finish(verdict);
    return stage;
  }

  test.each([
    ["the command", (pull) => pull.comment("/benchgate run", "writer")],
    ["the button", (pull) => pull.press("run", "writer")],
    ["a re-run", (pull) => pull.rerun("run", "writer")],
  ])("blocks, says what to do, and is assessed again once after %s", async (_, ask) => {
    const { pull, assessor, finish } = await outdated("regression", TRIAL_FORMAT - 1);
    expect(says(pull)).toBe("failure");
    expect(pull.check().summary).toContain("**Next:** Comment `/benchgate run`");
    await ask(pull);
    expect(says(pull)).toBe("in_progress");
    await finish("regression");
    await pull.comment("/benchgate run");
    expect(pull.check().summary).not.toContain("earlier version");
    expect(assessor.started).toHaveLength(2);
  });

  test("that passed stands", async () => {
    const { pull } = await outdated("pass", TRIAL_FORMAT - 1);
    expect(pull.check()).toMatchObject({ conclusion: "success", actions: [] });
  });

  test("includes one whose record names no format, once the format is past 1", async () => {
    const { pull, assessor } = await outdated("regression", undefined);
    await pull.comment("/benchgate run");
    expect(assessor.started).toHaveLength(TRIAL_FORMAT > 1 ? 2 : 1);
  });
});
