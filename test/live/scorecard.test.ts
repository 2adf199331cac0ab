import { describe, expect, it } from "vitest";
import {
  coversTruth,
  eventLines,
  NO_EFFECTS,
  PLANTED,
  rateOf,
  simulatedScorecard,
  simulatedUsers,
} from "../../bench/live-simulation.ts";
import { readEvents } from "../../src/results/live-events.ts";
import { scoreLive } from "../../src/stats/live-experiment.ts";
import { benchgate } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

const linesOf = (variant, count, seed = 1, effects = NO_EFFECTS) =>
  simulatedUsers(count, effects, seed)
    .flatMap((user, at) => eventLines(user, variant, `${variant}-${at}`))
    .join("");
const turn = (more) =>
  `${JSON.stringify({ type: "turn", variant: "a", user: "u", tokens: 5, tool_calls: 1, ...more })}\n`;
const read = (text, wanted) =>
  readEvents(
    [
      {
        name: "e.jsonl",
        open: () =>
          Buffer.from(text)
            .toString("hex")
            .match(/.{1,14}/g)
            ?.map((hex) => Buffer.from(hex, "hex")) ?? [],
      },
    ],
    wanted,
  );
const mean = (rates) => [...rates.values()].reduce((sum, rate) => sum + rate) / rates.size;

describe("a simulated experiment", () => {
  it("shows the two large planted effects", () => {
    const rows = Object.fromEntries(simulatedScorecard(5000, PLANTED, 1).map((row) => [row.metric, row]));
    for (const metric of ["first-edit-p95", "tool-calls-mean"])
      expect(rows[metric].mark).toMatchObject({ favourable: true });
  });

  it("has intervals that cover the truth about 95% of the time", () => {
    expect(Math.abs(mean(rateOf(200, 100, PLANTED, coversTruth(PLANTED))) - 0.95)).toBeLessThan(0.025);
  });

  it("with nothing planted has about 5% of its p-values under 0.05", () => {
    expect(Math.abs(mean(rateOf(200, 100, NO_EFFECTS, ({ pValue }) => pValue < 0.05)) - 0.05)).toBeLessThan(0.025);
  });

  it("is no surer for each user's turns being repeated", () => {
    const pValue = (times) => {
      const repeated = (user) => ({ ...user, toolCalls: Array(times).fill(user.toolCalls).flat() });
      const variants = ["control", "b"].map((name, seed) => ({
        name,
        users: simulatedUsers(40, NO_EFFECTS, seed).map(repeated),
      }));
      return scoreLive({ variants, leftOut: {} }, "control").variants[1].scorecard.at(-1).pValue;
    };
    expect(pValue(10)).toBeCloseTo(pValue(1), 9);
  });
});

describe("event files", () => {
  it("read the same with marks, CRLF, blank lines and fields of their own", async () => {
    const clean = await read(turn({ variant: "é" }) + turn({ variant: "é" }));
    expect(clean.variants).toMatchObject([{ name: "é", users: [{ tokens: [5, 5] }] }]);
    const saved = `\uFEFF${turn({ variant: "é", first_edit_s: null, editor: "vim" })}\n`.replaceAll("\n", "\r\n");
    expect(await read((saved + saved).trimEnd())).toEqual(clean);
  });

  it("leave out repeated events, and users who are in two variants", async () => {
    const text = turn({ id: 1 }) + turn({ id: 1 }) + turn({ id: 1, user: "v" }) + turn({ user: "v", variant: "b" });
    expect(await read(text)).toMatchObject({
      leftOut: { users: 1, repeats: 1 },
      variants: [{ users: [{ tokens: [5] }] }, { users: [] }],
    });
  });

  it.each([
    [`${turn()}{"type":"tu`, "e.jsonl:2: the line is not JSON"],
    [turn({ tokens: "5" }), "e.jsonl:1: tokens: give a number"],
    [turn({ user: undefined }), "user: give a name"],
    [turn({ type: "survival", after: "10m", written: 1, survived: 2 }), "survived: it is more than"],
    ["[]", "an object whose type"],
    ["x".repeat(70_000), "over 64 KB"],
    [turn({ experiment: "x" }) + turn({ experiment: "y" }), 'several experiments: "x", "y"'],
    ["\n", "no events"],
  ])("are refused with the cause (%#)", async (text, message) => {
    await expect(read(text)).rejects.toThrow(message);
  });
});

describe("benchgate scorecard", () => {
  const cwd = scratch({
    "all/a.jsonl": linesOf("control", 100),
    "all/b/b.jsonl": linesOf("short", 100, 2, { ...NO_EFFECTS, toolCalls: 0.5 }),
    "few.jsonl": linesOf("long", 3, 3),
  });
  const run = (...words) => benchgate(["scorecard", ...words], { cwd });

  it("prints each variant against the control, reading a file once however often it is named", async () => {
    const { stdout, exitCode } = await run("all", "all/a.jsonl");
    expect(exitCode).toBe(0);
    expect(stdout).toMatch(/Tool calls, mean.*<0\.001 +✓✓/);
    expect(stdout).toMatch(/10-minute survival.*Commit survival/s);
    expect(stdout).not.toContain("Warning");
  });

  it("warns when the groups do not match the split, and measures nothing on a handful of users", async () => {
    const lopsided = (await run("all", "few.jsonl", "--json")).json;
    expect(lopsided.warnings).toEqual([expect.stringContaining("do not match the split")]);
    expect(lopsided.variants[1]).toMatchObject({ name: "long", users: 3, scorecard: [] });
    expect((await run("all", "few.jsonl", "--split", "control=33,short=33,long=1", "--json")).json.warnings).toEqual(
      [],
    );
  });

  it("names the variants when the control is not among them", async () => {
    expect(await run("all", "--control", "base")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('"control", "short"'),
    });
  });
});
