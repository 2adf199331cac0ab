import { describe, expect, test } from "vitest";
import { AGENT_CHANGE, DOCS_CHANGE, POLICY, policy, project } from "./fixtures.ts";
import { labelled, PUBLIC_URL, says, stageWith } from "./stage.ts";

const BROKEN = { ...project(), ...policy("gate:\n  tolerence: 3\n") };

describe("the rows of the check table", () => {
  test("no policy: no check, no comment and no clone, even with the label", async () => {
    const { pull, github, assessor } = await labelled({ "agent/main.js": "1" });
    expect(github.writes()).toEqual([]);
    expect(assessor.started).toEqual([]);
    await pull.push(policy());
    expect(pull.check()).toBeUndefined();
  });

  test("accepted: success, with who and why", async () => {
    const { pull, finish } = await labelled();
    await finish("regression");
    await pull.comment("/benchgate accept we need the speed");
    expect(says(pull)).toBe("success");
    expect(pull.check().summary).toMatch(/`maintainer` accepted.*we need the speed/);
    expect(pull.comments()).toEqual([expect.stringContaining("we need the speed")]);
  });

  test("an unusable policy: action_required with the cause, and success for a PR that only fixes it", async () => {
    const { pull, repository, assessor } = await labelled(BROKEN);
    expect(says(pull)).toBe("action_required");
    expect(pull.check().summary).toContain(`${POLICY}:6: gate.tolerence: unknown key; did you mean "tolerance"?`);
    expect(assessor.started).toEqual([]);

    expect(says(await repository.open({ files: { ...policy(), ...AGENT_CHANGE } }))).toBe("action_required");
    expect(says(await repository.open({ files: policy("gate: 3") }))).toBe("action_required");
    const fix = await repository.open({ files: policy() });
    expect(says(fix)).toBe("success");
    await fix.merge();
    expect(says(pull)).toBe("in_progress");
  });

  test.each([
    ["pass", undefined, "success"],
    ["pass", { kind: "same-build" }, "success"],
    ["regression", undefined, "failure"],
    ["regression", { kind: "build-failed", side: "head", log: "no such module" }, "failure"],
    ["tradeoff", undefined, "action_required"],
    ["inconclusive", undefined, "action_required"],
    ["error", { kind: "build-failed", side: "base", log: "no such module" }, "action_required"],
  ])("the verdict %s (%j) gives %s, and stands when the label is removed", async (verdict, reason, conclusion) => {
    const { pull, finish } = await labelled();
    await finish(verdict, { reason });
    expect(says(pull)).toBe(conclusion);
    expect(pull.mayMerge()).toBe(verdict === "pass");
    expect(pull.comments()).toEqual([expect.stringContaining(pull.check().summary)]);
    if (verdict !== "pass") expect(pull.check().summary).toContain("**Next:**");
    if (reason?.log) expect(pull.check().summary).toContain(reason.log);
    await pull.unlabel();
    expect(says(pull)).toBe(conclusion);
  });

  test("cancelled: action_required, with who did it", async () => {
    const { pull, assessor } = await labelled();
    await pull.comment("/benchgate cancel", "writer");
    expect(says(pull)).toBe("action_required");
    expect(pull.check().summary).toContain("`writer` cancelled");
    expect(await assessor.running()).toEqual([]);
  });

  test("a labelled draft waits until it is ready", async () => {
    const { repository, assessor } = await stageWith();
    const pull = await repository.open({ files: AGENT_CHANGE, draft: true });
    await pull.label();
    expect(pull.check()).toMatchObject({ conclusion: "action_required", title: "Waiting: this is a draft" });
    expect(assessor.started).toEqual([]);
    await pull.setDraft(false);
    expect(says(pull)).toBe("in_progress");
  });

  test("a labelled commit that needs a writer's approval", async () => {
    const { repository, assessor } = await stageWith();
    const pull = await repository.open({ files: AGENT_CHANGE, fork: true });
    await pull.label("triager");
    expect(pull.check()).toMatchObject({ conclusion: "action_required", title: "Needs a writer's approval" });
    expect(assessor.started).toEqual([]);
  });

  test("labelled: in progress, with its stage, trials and spend", async () => {
    const { pull, repository, assessor, settle } = await labelled();
    const base = repository.tip();
    expect(assessor.started).toEqual([
      { repository: "acme/agent", head: pull.head, base, exam: base, pull: { number: 1, fork: false } },
    ]);
    const [{ id }] = await assessor.running();
    expect(pull.check()).toMatchObject({
      status: "in_progress",
      title: expect.stringContaining("Building"),
      detailsUrl: `${PUBLIC_URL}/assessments/${id}`,
    });
    const progress = { trials: { run: 7, stored: 0, errors: 0 }, spend: { tokens: 9, usd: 1.5 } };
    await assessor.change(id, { stage: "benchmarking", progress });
    await settle();
    expect(pull.check().title).toMatch(/7 trials.*\$1\.50/);
    expect(pull.comments()).toHaveLength(1);
  });

  test("no label and a gated path touched: add the label", async () => {
    const { repository } = await stageWith();
    const pull = await repository.open({ files: { ...AGENT_CHANGE, ...DOCS_CHANGE } });
    expect(pull.check()).toMatchObject({
      conclusion: "action_required",
      title: "Add the label requires-eval-assessment",
    });
    expect(pull.check().summary).toContain("verdict: `agent/main.js`.");
    expect(pull.comments()).toEqual([]);
  });

  test("no label and no gated path touched: not needed", async () => {
    const { repository } = await stageWith();
    const pull = await repository.open({ files: DOCS_CHANGE });
    expect(pull.check()).toMatchObject({ conclusion: "success", title: "Not needed" });
    expect(pull.comments()).toEqual([]);
  });

  test("advisory: neutral takes the place of each blocking conclusion", async () => {
    const { pull, repository, finish } = await labelled(project("mode: advisory"));
    await finish("regression");
    expect(says(pull)).toBe("neutral");
    expect(pull.mayMerge()).toBe(true);
    const unlabelled = await repository.open({ files: AGENT_CHANGE });
    expect(says(unlabelled)).toBe("neutral");
    expect(unlabelled.check().summary).toContain("does not block");
    expect(says(await repository.open({ files: DOCS_CHANGE }))).toBe("success");
    await repository.push({ "suite/one/task.yml": "promt: x" });
    expect(unlabelled.check()).toMatchObject({ conclusion: "neutral", title: expect.stringContaining("unusable") });
  });
});

describe("what is gated", () => {
  test.each(["Requires-Eval-Assessment", "~requires-eval-assessment"])("the label may be written %s", async (name) => {
    const { repository } = await stageWith();
    const pull = await repository.open({ files: DOCS_CHANGE });
    await pull.label("maintainer", "bug");
    expect(says(pull)).toBe("success");
    await pull.label("maintainer", name);
    expect(says(pull)).toBe("in_progress");
  });

  test("a file moved out of a gated path, behind more files than GitHub lists", async () => {
    const { repository } = await stageWith();
    const many = Object.fromEntries(Array.from({ length: 3100 }, (_, index) => [`a/${index}`, "x"]));
    const pull = await repository.open({ files: { ...many, "agent/main.js": null, "moved.js": "1" } });
    expect(pull.check().summary).toContain("verdict: `agent/main.js`.");
  });

  test("a new model, even where `paths` leaves the policy out", async () => {
    const { repository } = await stageWith(project("paths: [agent]"));
    expect(says(await repository.open({ files: policy("paths: [agent]\nautoLabel: true") }))).toBe("success");
    const pull = await repository.open({ files: policy("paths: [agent]\nmodel: openai/x") });
    expect(pull.check().title).toContain("Add the label");
  });

  test("the merge base, not the branch's tip, is what a PR is compared with", async () => {
    const { repository, assessor } = await stageWith();
    const base = repository.tip();
    const pull = await repository.open({ files: DOCS_CHANGE });
    await repository.push(AGENT_CHANGE);
    expect(says(pull)).toBe("success");
    await pull.label();
    expect(assessor.started).toMatchObject([{ base, exam: repository.tip() }]);
  });

  test("a policy that arrives gates the open PRs, and one that goes lets them go", async () => {
    const { repository, assessor } = await stageWith({ ...project(), [POLICY]: null });
    const pull = await repository.open({ files: AGENT_CHANGE });
    await pull.label();
    await repository.push(policy());
    expect(says(pull)).toBe("in_progress");
    await repository.push({ [POLICY]: null });
    expect(says(pull)).toBe("neutral");
    expect(await assessor.running()).toEqual([]);
  });
});
