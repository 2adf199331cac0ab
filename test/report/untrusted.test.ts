import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { VERDICT_KINDS } from "../../src/domain/verdict.ts";
import { commentBody } from "../../src/report/verdict/comment.ts";
import { verdictText } from "../../src/report/verdict/terminal.ts";
import { assessmentOf, regression, task, verdictOf } from "./samples.ts";

const reportUrl = "https://gate.example/assessments/a1";
const PIECES = [
  "`",
  "```",
  "\n",
  "\r",
  "|",
  "\\",
  "]",
  ")",
  "(",
  " ",
  "<img>",
  "</details>",
  "\u001b[2J",
  "\u202e",
  "\u009b",
];
const hostile = fc
  .array(fc.oneof(fc.constantFrom(...PIECES, "@CANARY", "[CANARY](http://x.example)"), fc.string({ unit: "binary" })))
  .map((pieces) => `${pieces.join("")}@CANARY`);
const side = fc.constantFrom("base", "head");

const reasonOf = (text) => {
  const list = fc.array(text, { minLength: 1 });
  const kinds = {
    "pass-rate-fell": {},
    "nothing-passes": {},
    "too-little-evidence": { ranOut: fc.constantFrom(undefined, "usd", "repeats") },
    "task-broken": { tasks: list, critical: list, blocks: fc.boolean() },
    "over-limit": { figure: fc.constantFrom("cost", "tool-calls"), increase: fc.nat(3), limit: fc.nat(3) },
    "too-many-errors": { fault: fc.record({ kind: fc.constantFrom("provider", "setup"), message: text }) },
    "build-failed": { side, log: text },
    "agent-did-not-start": { side, output: text, model: text },
    "bad-policy": { side, problems: fc.array(fc.record({ file: text, message: text })) },
    "hosts-denied": { side, hosts: list },
    "operator-cap": { cap: fc.constantFrom("pull", "day"), usd: fc.nat() },
    fault: { message: text },
  };
  return fc.oneof(...Object.entries(kinds).map(([kind, shape]) => fc.record({ kind: fc.constant(kind), ...shape })));
};

const verdicts = (text, maxTargets = 3) =>
  fc
    .array(
      fc.record({
        name: text,
        verdict: fc.constantFrom(...VERDICT_KINDS),
        reasons: fc.array(reasonOf(text), { minLength: 1, maxLength: 3 }),
        tasks: fc.array(
          text.map((name) => task(name, "worse", [1, 0], [0, 1], { difference: name })),
          { maxLength: 7 },
        ),
        categories: fc.array(text.map((name) => ({ name, tasks: 1, base: 1, head: 0 }))),
      }),
      { minLength: 1, maxLength: maxTargets, size: "max" },
    )
    .map((targets) => verdictOf(...targets.map((target) => ({ ...regression, ...target }))));

const markdown = new MarkdownIt({ html: true, linkify: true });
const tokensOf = (body) => markdown.parse(body, {}).flatMap((token) => token.children ?? [token]);

test("outside text appears only as code: no mention, link or HTML", () => {
  fc.assert(
    fc.property(verdicts(hostile), hostile, (verdict, reason) => {
      const body = commentBody(assessmentOf(verdict), { reportUrl, acceptance: { by: reason, reason } });
      const strays = tokensOf(body).filter(({ type, content, attrs }) => {
        if (type === "link_open") return !attrs[0][1].startsWith(reportUrl);
        if (type.startsWith("html")) return !/^<\/?(sub|details)>(<summary>[\w ,]+<\/summary>)?\s*$/.test(content);
        return type !== "code_inline" && type !== "fence" && content.includes("CANARY");
      });
      expect(strays).toEqual([]);
    }),
  );
});

test("outside text moves no cursor and starts no workflow command", () => {
  fc.assert(
    fc.property(verdicts(hostile.map((text) => `::error::${text}`)), (verdict) => {
      expect(verdictText(verdict)).not.toMatch(/(?!\n|\t)[\p{Cc}\p{Bidi_Control}]|^\s*::/mu);
    }),
  );
});

test("a body stays under 60,000 bytes, and whatever blocks says what to do next", () => {
  const long = fc.tuple(fc.constantFrom("`", "語", "😀"), fc.nat(9000)).map(([piece, n]) => `${n}${piece.repeat(n)}`);
  fc.assert(
    fc.property(verdicts(long, 40), (verdict) => {
      const body = commentBody(assessmentOf(verdict), { reportUrl });
      expect(Buffer.byteLength(body)).toBeLessThan(60_000);
      expect(body).toMatch(/^### /);
      expect(body.includes("**Next:**")).toBe(verdict.verdict !== "pass");
      expect(body).not.toMatch(/Read the full report|undefined|NaN/);
    }),
    { numRuns: 30 },
  );
});
