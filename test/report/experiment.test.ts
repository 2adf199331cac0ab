import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test, vi } from "vitest";
import { launchChromium } from "../../bench/browser.ts";
import { askingAgent, echoSuite, policyFile, shellAgent } from "../../demo/small-agents.ts";
import { writePage } from "../../src/cli/report-file.ts";
import { experimentText } from "../../src/report/commands/experiment.ts";
import { experimentFigures } from "../../src/stats/experiment.ts";
import { seededRandom } from "../../src/stats/random.ts";
import { echoModel, project } from "../assess/trying.ts";
import { describeWith } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";

/** Arms are `[name, chance of passing, tokens]`, and all are efforts of one series. */
function simulated(arms, random = seededRandom(1), tasks = 60) {
  const results = arms.map(([name, chance, tokens], rank) => ({
    arm: { name, effort: { series: "model", level: name, rank } },
    trials: Array.from({ length: tasks * 5 }, (_, id) => ({
      id,
      task: `task-${id % tasks}`,
      result: { outcome: random() < chance ? "passed" : "failed", measures: { tokens: tokens * (0.5 + random()) } },
    })),
  }));
  return {
    ...experimentFigures(results),
    repeats: 5,
    trials: { planned: 1, graded: 1, run: 1 },
    spend: { usd: 0, tokens: 0 },
  };
}

const EFFORTS = [
  ["low", 0.4, 20_000],
  ["medium", 0.75, 40_000],
  ["high", 0.68, 90_000],
];

describe("an experiment's figures", () => {
  test("find the frontier, and the effort past which thinking stops helping", () => {
    const experiment = simulated(EFFORTS);
    expect(experiment.arms.map(({ standing }) => standing.frontier)).toEqual([true, true, false]);
    expect(experimentText(experiment)).toContain("medium and high resolve more tasks than the control.");
    expect(experimentText(experiment)).toMatch(
      /not shown to help past medium: high changes the pass rate by −.* tokens by \+1\d\d/,
    );
  });

  test("keep a corrected interval of the pass rate within what is possible", () => {
    const trials = [{ id: 0, task: "only", result: { outcome: "passed", measures: {} } }];
    const { arms } = experimentFigures(["control", "a", "b", "c"].map((name) => ({ arm: { name }, trials })));
    expect(arms[1].scorecard[0].interval).toEqual({ low: -1, high: 1 });
  });

  test("find a difference among eight equal variants no more often than among one", () => {
    const random = seededRandom(2);
    const equal = Array.from({ length: 9 }, (_, index) => [`arm-${index}`, 0.6, 1000]);
    const runs = Array.from({ length: 150 }, () =>
      simulated(equal, random, 12).arms.flatMap(({ scorecard }) => scorecard.slice(0, 1)),
    );
    expect(runs.filter((rows) => rows.some(({ mark }) => mark)).length / runs.length).toBeLessThan(0.08);
    for (const { mark, interval } of runs.flat())
      expect(interval.low > 0 || interval.high < 0).toBe(mark !== undefined);
  });
});

describe("benchgate experiment", () => {
  const experiment = (repo, flags, options) =>
    repo.run(["experiment", "--sandbox", "none", "--json", ...flags], options);
  const byEffort = shellAgent('[ "$EFFORT" = low ] || echo "$task" > answer');
  const asking = (policy) => ({
    ...policyFile({ model: "openai/echo", ...policy }),
    ...askingAgent(),
    ...echoSuite(3),
  });

  test("crosses efforts with commits, and pays only for the repeats that are new", async () => {
    const repo = project({ ...policyFile(), ...byEffort, ...echoSuite(4) });
    repo.git("branch", "always", repo.change(shellAgent()));
    const flags = ["--control", "main", "--commits", "main,always", "--efforts", "low,high", "--repeats"];
    const { exitCode, json } = await experiment(repo, [...flags, "2"]);
    expect(exitCode).toBe(0);
    expect(Object.fromEntries(json.arms.map(({ name, standing }) => [name, standing.passRate]))).toEqual({
      control: 1,
      "main low": 0,
      "main high": 1,
      "always low": 1,
      "always high": 1,
    });
    expect(json.plateaus).toMatchObject([
      { series: "main", level: "high" },
      { series: "always", level: "low" },
    ]);
    expect((await experiment(repo, [...flags, "3"])).json.trials).toEqual({ planned: 60, graded: 60, run: 20 });
  });

  test("interleaves models, and goes on from its finished trials after it is killed", async () => {
    const asked = [];
    const model = await echoModel({ onAnswer: ({ conversation }) => asked.push(conversation.model) });
    const repo = project(asking(), model.env);
    const flags = ["--models", "openai/echo,openai/other", "--repeats", "2", "--concurrency", "1"];
    const kill = new AbortController();
    const killed = experiment(repo, flags, { cancelSignal: kill.signal, killSignal: "SIGKILL" });
    await vi.waitFor(() => expect(asked.length).toBeGreaterThan(5), { timeout: 60_000, interval: 10 });
    kill.abort();
    await killed;
    expect(asked.slice(0, 6)).toEqual(["echo", "other", "other", "echo", "echo", "other"]);
    expect((await experiment(repo, flags)).json.arms).toMatchObject([
      { name: "control", trials: 6 },
      { name: "openai/other", trials: 6 },
    ]);
    expect(asked.length).toBeLessThanOrEqual(13);
  });

  test("stops at its budget, and finishes when given more", async () => {
    const repo = project(asking(), (await echoModel()).env);
    const flags = ["--models", "openai/other", "--repeats", "1", "--usd"];
    const short = await experiment(repo, [...flags, "0.0003"]);
    expect(short).toMatchObject({ exitCode: 3, json: { stopped: { by: "usd" } } });
    const whole = await experiment(repo, [...flags, "10"]);
    expect(whole).toMatchObject({ exitCode: 0, json: { trials: { graded: 6, run: 6 - short.json.trials.graded } } });
  });

  test("stops in an outage, with its cause", async () => {
    const model = await echoModel();
    model.fail({ status: 503 });
    const repo = project(asking(), { ...model.env, BENCHGATE_RETRY_SECONDS: "0" });
    const { exitCode, json } = await experiment(repo, ["--models", "openai/other", "--repeats", "50"]);
    expect({ exitCode, ...json }).toMatchObject({
      exitCode: 3,
      tasks: 0,
      stopped: { by: "errors", fault: { kind: "provider" } },
    });
    expect(json.trials.run).toBeLessThan(20);
  });

  test("stops paying for the other variants when one's provider is down", async () => {
    const [model, down] = [await echoModel(), await echoModel()];
    down.fail({ status: 503 });
    const env = { ...model.env, ANTHROPIC_BASE_URL: down.url, ANTHROPIC_API_KEY: "sk-test-key" };
    const repo = project(asking(), { ...env, BENCHGATE_RETRY_SECONDS: "0" });
    const { json } = await experiment(repo, ["--models", "anthropic/other", "--repeats", "50"]);
    expect(json.stopped).toMatchObject({ by: "errors", fault: { kind: "provider" } });
    expect(json.trials.graded).toBeLessThan(20);
  });

  test("names a variant that never calls its model, and refuses an experiment with no variant", async () => {
    const repo = project(asking(), (await echoModel()).env);
    repo.git("branch", "mute", repo.change(shellAgent("echo please log in")));
    const mute = await experiment(repo, ["--control", "main", "--commits", "mute"]);
    expect(mute).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/mute never called the model.*please log in.*agent.files/s),
    });
    expect(await experiment(repo, ["--models", "openai/echo"])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("No variant differs"),
    });
  });
});

describeWith(["chromium"], "an experiment's report", () => {
  test("draws a bar for each variant and metric, and rings the plateau", async () => {
    const file = join(scratch(), "experiment.html");
    await writePage(file, { title: "Experiment", links: [], experiment: simulated(EFFORTS) });
    const browser = await launchChromium();
    try {
      const page = await browser.newPage();
      await page.goto(pathToFileURL(file).href);
      await expect.poll(() => page.locator("[aria-label=bar] rect").count(), { timeout: 30_000 }).toBe(6);
      expect(await page.locator(".plot circle[r='10']").count()).toBe(1);
    } finally {
      await browser.close();
    }
  });
});
