import { describe, expect, test } from "vitest";
import { DOCS_CHANGE, project } from "./fixtures.ts";
import { says, stageWith } from "./stage.ts";

/** What 400 tasks, tried ten times a side, would show with these pass rates in points. */
function measuring(base, head) {
  const counts = (rate, task) => {
    const passed = 5 + Math.floor((rate - 50) / 10 + ((task * 37) % 400) / 400);
    return { passed, failed: 10 - passed, error: 0 };
  };
  const tasks = Array.from({ length: 400 }, (_, task) => ({
    name: `t${task}`,
    base: counts(base, task),
    head: counts(head, task),
    movement: "unchanged",
  }));
  const change = head - base;
  return {
    tasks,
    passRate: {
      base: base / 100,
      head: head / 100,
      change,
      interval: { low: change - 2, high: change + 2 },
      tolerance: 5,
    },
  };
}

async function watched(keys = "") {
  const stage = await stageWith(project(keys), { env: { BENCHGATE_SWEEP_SECONDS: "3600" } });
  const { repository, finish, wait, assessor } = stage;
  return {
    ...stage,
    anchor: repository.tip(),
    async merge(base, head, into = "main") {
      const pull = await repository.open({
        files: { "agent/main.js": `${repository.state.pulls.length} ${head}` },
        base: into,
      });
      await pull.label();
      await finish("pass", measuring(base, head));
      await wait(10);
      await pull.merge();
      await wait(10);
    },
    confirmations: () => assessor.started.filter(({ pull }) => !pull),
    branchCheck: () => repository.state.checkRuns.findLast(({ name }) => name === "Benchgate: default branch"),
  };
}

describe("slow decline", () => {
  test("is confirmed by one assessment, reported on that commit, and reported once", async () => {
    const { merge, confirmations, anchor, repository, finish, branchCheck, stop, start } = await watched();
    let rate = 80;
    for (; confirmations().length === 0 && rate > 60; rate -= 2) await merge(rate, rate - 2);
    const head = repository.tip();
    expect(rate).toBeGreaterThanOrEqual(70);
    expect(confirmations()).toEqual([{ repository: "acme/agent", head, base: anchor, exam: head }]);
    expect(branchCheck()).toMatchObject({ head, status: "in_progress" });

    await stop();
    await finish("regression", measuring(80, rate));
    await start();
    expect(branchCheck()).toMatchObject({ head, conclusion: "failure", title: "The default branch has declined" });
    await merge(rate, rate);
    expect(confirmations()).toHaveLength(1);
  });

  test("a steady branch pays for nothing, whatever is merged elsewhere", async () => {
    const { merge, confirmations, repository, branchCheck } = await watched();
    await repository.push(DOCS_CHANGE, "feature");
    await merge(80, 80);
    await merge(80, 60, "feature");
    await merge(80, 81);
    expect(confirmations()).toEqual([]);
    expect(branchCheck()).toBeUndefined();
  });

  test("a suspicion that is cleared is not raised again by the same merges", async () => {
    const { merge, confirmations, finish, branchCheck } = await watched();
    await merge(80, 80);
    await merge(70, 70);
    await finish("pass", measuring(80, 80));
    expect(branchCheck().conclusion).toBe("success");
    await merge(80, 80);
    expect(confirmations()).toHaveLength(1);
  });

  test("a named anchor is measured once, and one that does not exist is reported", async () => {
    const { merge, confirmations, repository, anchor, finish, branchCheck } = await watched("watch: { anchor: v1 }");
    expect(branchCheck()).toMatchObject({ conclusion: "action_required", summary: expect.stringContaining("`v1`") });
    repository.tag("v1");
    await repository.push({ "agent/main.js": "unassessed" });
    await merge(80, 80);
    expect(confirmations()).toMatchObject([{ base: anchor }]);
    await finish("pass", measuring(80, 80));
    await merge(80, 80);
    expect(confirmations()).toHaveLength(1);
  });

  test("`watch: false` turns it off", async () => {
    const { merge, confirmations } = await watched("watch: false");
    await merge(80, 80);
    await merge(60, 60);
    expect(confirmations()).toEqual([]);
  });
});

describe("a scheduled run", () => {
  test("covers a push that bypassed PRs, and only a branch that has moved", async () => {
    const { repository, wait, confirmations, finish, branchCheck, anchor } = await watched("watch: { everyHours: 2 }");
    const pushed = await repository.push({ "agent/main.js": "unassessed" });
    await wait(3601);
    expect(confirmations()).toEqual([]);
    await wait(3600);
    expect(confirmations()).toMatchObject([{ head: pushed.head, base: anchor }]);
    await finish("error");
    expect(branchCheck()).toMatchObject({
      conclusion: "neutral",
      summary: expect.stringContaining("the provider is down"),
    });
    await wait(3 * 3600);
    expect(confirmations()).toHaveLength(1);
  });

  test("is not stopped by an unlabelled PR of the same two commits", async () => {
    const { repository, wait, confirmations, anchor, assessor } = await watched("watch: { everyHours: 1 }");
    await repository.push(anchor, "stable");
    await repository.push({ "agent/main.js": "unassessed" });
    const release = await repository.open({ head: repository.tip(), base: "stable" });
    await wait(3601);
    expect(confirmations()).toHaveLength(1);
    expect(await assessor.running()).toHaveLength(1);
    expect(says(release)).toBe("action_required");
  });
});
