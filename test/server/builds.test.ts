import { describe, expect, test } from "vitest";
import { AGENT_CHANGE, DOCS_CHANGE, POLICY, project, task } from "./fixtures.ts";
import { DIFFERENT, NO_WORKER, SAME } from "./scripted-builds.ts";
import { says, stageWith } from "./stage.ts";

const built = (more = "") => ({ [POLICY]: `agent: { path: agent, run: agent, build: make }\nsuite: suite\n${more}` });

async function opened({ policy, files = DOCS_CHANGE, ...options } = {}) {
  const stage = await stageWith({ ...project(), ...built(policy) });
  const pull = await stage.repository.open({ files, ...options });
  async function answer(diff) {
    stage.builds.answer(stage.builds.asked.at(-1), diff);
    await stage.settle();
  }
  return { ...stage, pull, answer };
}

describe("a PR that a build command may read", () => {
  test.each([
    [SAME, "success", "builds the same agent"],
    [DIFFERENT, "action_required", "differs from its base's in `main.js`"],
    [{ kind: "failed", side: "head", log: "no such module" }, "action_required", "no such module"],
    [{ kind: "failed", side: "base", log: "" }, "action_required", "Its base does not build"],
    [NO_WORKER, "action_required", "No worker"],
    [{ kind: "error", message: "the registry is down" }, "action_required", "the registry is down"],
  ])("waits for its builds, and %j gives %s in two writes", async (diff, conclusion, words) => {
    const { pull, answer, github, assessor, wait } = await opened();
    expect(pull.check()).toMatchObject({ status: "in_progress", title: "Comparing the builds" });
    await answer(diff);
    await wait(700);
    expect(pull.check()).toMatchObject({ conclusion, summary: expect.stringContaining(words) });
    expect(github.writes()).toHaveLength(2);
    expect(assessor.started).toEqual([]);
  });

  test.each([NO_WORKER, { kind: "error", message: "down" }])(
    "passes once %j is over, across a restart",
    async (diff) => {
      const { pull, answer, wait, stop, start, github } = await opened();
      await answer(diff);
      await stop();
      await start();
      expect(github.writes()).toHaveLength(2);
      await answer(SAME);
      await wait(61);
      expect(says(pull)).toBe("success");
    },
  );

  test("is taken up after a restart, and once answered is not asked about again", async () => {
    const { pull, answer, builds, stop, start, repository, github } = await opened();
    await stop();
    await start();
    await answer(SAME);
    await stop();
    await start();
    await repository.push(task("three"));
    expect(says(pull)).toBe("success");
    expect([builds.asked.length, github.writes().length]).toEqual([2, 2]);
  });

  test("causes no request in a sweep while it waits", async () => {
    const { github, sweep } = await opened();
    const asked = github.world.traffic.length;
    await sweep();
    expect(github.world.traffic.slice(asked).filter(({ path }) => /pulls\/|check-runs/.test(path))).toEqual([]);
  });

  test.each([
    ["closed", (pull) => pull.close()],
    ["labelled", (pull) => pull.label()],
    ["pushed back to its base", (pull) => pull.push(pull.state.base)],
  ])("stops its builds when it is %s", async (_, moveOn) => {
    const { pull, builds } = await opened();
    await moveOn(pull);
    expect(builds.pending()).toEqual([]);
  });

  test("is compared anew for another head or merge base", async () => {
    const { pull, answer, builds, repository } = await opened();
    await repository.push(AGENT_CHANGE, "feature");
    const stacked = await repository.open({ files: DOCS_CHANGE, base: "feature" });
    await answer(SAME);
    await stacked.retarget("main");
    await pull.push(AGENT_CHANGE);
    expect([says(stacked), says(pull)]).toEqual(["in_progress", "in_progress"]);
    expect(builds.pending()).toMatchObject([stacked, pull].map(({ head }) => ({ head, base: repository.tip() })));
  });

  test("cannot be accepted for weakening the exam before its builds are known to be the same", async () => {
    const { pull, answer } = await opened({ files: { ...DOCS_CHANGE, "suite/two": null } });
    await pull.comment("/benchgate accept fewer tasks");
    await answer(SAME);
    expect(pull.check().title).toContain("weakens the exam");
  });

  test("is not built from a fork until a writer approves that commit", async () => {
    const { pull, answer, builds } = await opened({ fork: true });
    await pull.review("approved", "stranger");
    expect(pull.check().title).toContain("Add the label");
    expect(builds.asked).toEqual([]);
    await pull.review("approved", "writer");
    await answer(SAME);
    expect(says(pull)).toBe("success");
    await pull.push({ "README.md": "Again." });
    expect([says(pull), builds.asked.length]).toEqual(["action_required", 1]);
  });

  test.each([
    [SAME, []],
    [DIFFERENT, ["requires-eval-assessment"]],
  ])("under autoLabel, with %j, gets the labels %j", async (diff, labels) => {
    const { pull, answer } = await opened({ policy: "autoLabel: true" });
    expect(pull.state.labels).toEqual([]);
    await answer(diff);
    expect(pull.state.labels).toEqual(labels);
  });

  test.each([
    [SAME, "success", 0],
    [DIFFERENT, "in_progress", 1],
    [NO_WORKER, "in_progress", 1],
  ])("in a merge group, with %j, gives %s", async (diff, conclusion, assessments) => {
    const { pull, answer, assessor } = await opened({ policy: "mergeQueue: assess" });
    await answer(SAME);
    const group = await pull.enqueue();
    expect(group.check().title).toBe("Comparing the builds");
    await answer(diff);
    expect([says(group), assessor.started.length]).toEqual([conclusion, assessments]);
  });
});

test.each([
  ["only adds a task", { files: task("three"), fork: true }, "success"],
  ["is outside the policy's own paths", { policy: "paths: [agent]" }, "success"],
  ["is inside the policy's own paths", { policy: 'paths: ["./"]' }, "action_required"],
  ["changes the model", { files: built("model: openai/x") }, "action_required"],
  ["breaks the policy", { files: built("modle: openai/x") }, "action_required"],
])("nothing is built for a PR that %s", async (_, options, conclusion) => {
  const { pull, builds } = await opened(options);
  expect([says(pull), builds.asked]).toEqual([conclusion, []]);
});

test("a backlog is built a few at a time, behind a new PR, and mostly with one write for each", async () => {
  const { repository, github, builds, sweep, settle } = await stageWith({ ...project(), ...built() });
  github.webhooks.fate = "lose";
  const backlog = [];
  for (let count = 0; count < 20; count++) backlog.push(await repository.open({ files: { "README.md": `${count}` } }));
  await sweep();
  github.webhooks.fate = "deliver";
  const fresh = await repository.open({ files: DOCS_CHANGE });
  expect([says(fresh), builds.pending().length]).toEqual(["in_progress", 4]);
  for (const request of builds.pending()) builds.answer(request, SAME);
  await settle();
  expect(builds.pending()[0].head).toBe(fresh.head);
  for (const { head } of [fresh, ...backlog]) builds.answer({ head, base: repository.tip() }, SAME);
  await settle();
  expect(backlog.map(says)).toEqual(Array(20).fill("success"));
  expect(github.writes()).toHaveLength(21 + 10 + 1);
});
