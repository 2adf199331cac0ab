import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { simulateAssessment } from "../../bench/report-data.ts";
import { echoSuite, policyFile, shellAgent } from "../../demo/small-agents.ts";
import { writeAssessment } from "../../src/cli/report-file.ts";
import { shownTrials } from "../../src/store/reports.ts";
import { openStore } from "../../src/store/store.ts";
import { project } from "../assess/trying.ts";
import { benchgate } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

function contentsOf(file) {
  const html = readFileSync(file, "utf8");
  const packed = new Map([...html.matchAll(/id="trial-(\d+)">([^<]*)</g)].map(([, id, text]) => [Number(id), text]));
  return { html, packed, page: JSON.parse(/id="page">([^<]*)</.exec(html)[1]) };
}

test("report writes the latest compare, with its trials' output and no local path", async () => {
  const repo = project({ ...policyFile(), ...shellAgent(), ...echoSuite(4) });
  expect(await repo.run(["report"])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("compare") });
  repo.change(shellAgent("echo gave up"));
  await repo.compare(["--repeats", "3"]);
  const { html, packed, page } = contentsOf((await repo.run(["report", "--json"])).json.file);
  expect(page.assessment.status).toBe("regression");
  const failed = page.assessment.trials.find(({ side }) => side === "head");
  expect(String(gunzipSync(Buffer.from(packed.get(failed.id), "base64")))).toContain("gave up");
  expect(html).not.toContain(repo.dir);
});

test("report judges recorded trials, and never writes over them", async () => {
  const rows = Array.from({ length: 200 }, (_, i) => `${i % 2 ? "new" : "old"},task-${(i >> 1) % 10},${1 - (i % 2)}`);
  const cwd = scratch({ "trials.csv": `agent,task,passed\n${rows.join("\n")}\n` });
  const report = (...flags) => benchgate(["report", "trials.csv", ...flags], { cwd });
  const sides = ["--base", "old", "--head", "new"];
  const written = await report(...sides, "--out", "out/report.html");
  expect(written).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/regression/i) });
  expect(await report("--base", "new", "--head", "old", "--json")).toMatchObject({
    exitCode: 0,
    json: { verdict: "pass" },
  });
  const { assessment } = contentsOf(written.stdout).page;
  expect(assessment).toMatchObject({
    status: "regression",
    sides: { base: "old", head: "new" },
    trials: { length: 200 },
  });
  expect(await report()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("--base") });
  expect(await report(...sides, "--out", "trials.csv")).toMatchObject({ exitCode: 2 });
});

test("a file that cannot hold every transcript holds the named task's first", async () => {
  const dir = scratch();
  const store = await openStore(dir);
  const complaint = randomBytes(2_000_000).toString("base64");
  const assessment = await simulateAssessment(store, { tasks: 10, broken: 10, repeats: 3, complaint });
  const leftOut = await writeAssessment(join(dir, "report.html"), store, assessment, "task-9");
  const { trials } = await shownTrials(store.db, assessment);
  await store.close();
  const { packed } = contentsOf(join(dir, "report.html"));
  expect(leftOut).toBeGreaterThan(0);
  expect(leftOut + packed.size).toBe(trials.length);
  expect(trials.filter(({ task, id }) => task === "task-9" && packed.has(id))).toHaveLength(6);
});
