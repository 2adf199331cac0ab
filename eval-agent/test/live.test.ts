import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { readEvents } from "../../src/results/live-events.ts";
import { scratch, scratchRepository, writeFiles } from "../../test/support/scratch.ts";
import { assign, withVariant } from "../src/live/experiment.ts";
import { survivalOf, TEN_MINUTES_MS, writeDueEvents } from "../src/live/survival.ts";
import { filesIn } from "../src/workspace/files.ts";
import { call, harness } from "./support.ts";

// The process that waits ten minutes would outlive the test, which writes the due events itself instead.
const started = vi.hoisted(() => []);
vi.mock("../src/live/timer.ts", () => ({ startSurvivalProcess: (_stateDir, wait) => started.push(wait) }));

const split = (name, share) => ({
  name,
  variants: ["control", "economical", "anchored"].map((variant) => ({ name: variant, share })),
});
const USERS = Array.from({ length: 8000 }, (_, at) => `user-${at}`);

describe("assignment", () => {
  it("keeps to the shares and leaves the rest out", () => {
    const variants = USERS.map((user) => assign(split("prompts", 25), user)?.variant);
    for (const name of ["control", "economical", "anchored", undefined]) {
      expect(Math.abs(variants.filter((variant) => variant === name).length - 2000)).toBeLessThan(130);
    }
  });

  it("moves nobody when the shares grow, and is unrelated between experiments", () => {
    const inside = USERS.filter((user) => assign(split("prompts", 10), user));
    const agree = (other) =>
      inside.filter((user) => assign(other, user)?.variant === assign(split("prompts", 10), user).variant).length /
      inside.length;
    expect(agree(split("prompts", 30))).toBe(1);
    expect(agree(split("models", 100 / 3))).toBeCloseTo(1 / 3, 1);
  });

  const file = (variants) =>
    join(scratch({ "experiment.json": JSON.stringify({ name: "e", variants }) }), "experiment.json");
  const half = (name, options) => ({ name, share: 50, options });

  it("is the same from run to run, and sets the variant's options", () => {
    const choices = {
      stateDir: scratch(),
      experiment: file([half("low", { effort: "low" }), half("high", { effort: "high" })]),
    };
    const [first, second] = [withVariant(choices), withVariant(choices)];
    expect(second.assignment).toEqual(first.assignment);
    expect(first.effort).toBe(first.assignment.variant);
  });

  it.each([
    [[half("a"), half("b"), half("c")], "add up to over 100"],
    [[half("a"), half("b", { sandboxed: true })], "sandboxed"],
    [[half("a"), half("b", { effort: "huge" })], "variant b: effort takes"],
  ])("refuses %j", (variants, message) => {
    expect(() => withVariant({ stateDir: scratch(), experiment: file(variants) })).toThrow(message);
  });
});

describe("survival", () => {
  it("counts only what the agent wrote, wherever it has moved to", () => {
    expect(survivalOf("let a\n", "let a\nalpha beta\n", "// New.\r\nlet a\r\nalpha gamma\r\n")).toEqual({
      written: 11,
      survived: 7,
    });
  });

  it("is whole for an untouched file, and nothing for a reverted or deleted one", () => {
    const text = fc.array(fc.constantFrom("a", "bb", " ", "\n", "(", "é")).map((parts) => parts.join(""));
    fc.assert(
      fc.property(text, text, (before, after) => {
        const { written, survived } = survivalOf(before, after, after);
        expect([survived, survivalOf(before, after, before).survived, survivalOf(before, after, "").survived]).toEqual([
          written,
          0,
          0,
        ]);
      }),
    );
  });
});

describe("events", () => {
  const assignment = { experiment: "prompts", variant: "anchored", share: 25, user: "u1" };
  const replies = [
    call("file_search", { query: "*" }),
    call("create_file", { filePath: "private.txt", content: "hush\nword\n" }),
  ];

  it("are not written unless asked for", async () => {
    const agent = await harness({ assignment, replies });
    await agent.ask();
    expect([existsSync(join(agent.settings.stateDir, "survival")), started]).toEqual([false, []]);
  });

  it("count a turn, its edits ten minutes on and at the next commit, and hold no text", async () => {
    const repository = scratchRepository({ "a.txt": "" });
    const events = join(scratch(), "events.jsonl");
    const agent = await harness({ root: repository.dir, assignment, events, replies });
    const { stateDir } = agent.settings;
    await agent.ask("A confidential prompt.");
    expect([writeDueEvents(stateDir, Date.now()), started]).toEqual([0, [true]]);
    writeFiles(repository.dir, { "private.txt": "hush\n" });
    expect(writeDueEvents(stateDir, Date.now() + TEN_MINUTES_MS)).toBe(1);
    repository.commit({ "private.txt": "hush\nother\n" });
    repository.commit({ "private.txt": null });
    expect([writeDueEvents(stateDir, Date.now()), writeDueEvents(stateDir, Date.now())]).toEqual([1, 0]);

    const bytes = readFileSync(events);
    expect(String(bytes)).not.toMatch(/hush|private|confidential/);
    expect(filesIn(join(stateDir, "survival/commit"), /./)).toEqual([]);
    const { input, output } = agent.provider.totals();
    const { variants } = await readEvents([{ name: events, open: () => [bytes] }]);
    expect(variants[0].users).toEqual([
      {
        tokens: [input + output],
        toolCalls: [2],
        firstEditSeconds: [expect.any(Number)],
        survival: { "10m": { written: 10, survived: 5 }, commit: { written: 10, survived: 6 } },
      },
    ]);
  });
});
