import fc from "fast-check";
import { expect, test } from "vitest";
import { excerpt, markDifferences, nearDifference, nearFailure } from "../../src/report/page-data/excerpt.ts";

const filler = "all is well\n".repeat(500);
const marks = (text, other) => markDifferences(text, other).flatMap((run) => (run.differs ? [run.text] : []));

test("an excerpt holds the first difference, deep in many lines or in one", () => {
  for (const lead of [filler, filler.replaceAll("\n", " ")]) {
    const [text, other] = [`${lead}NEW${filler}`, `${lead}OLD${filler}`];
    expect(excerpt(text, nearDifference(text, other, 12), 12)).toContain("NEW");
  }
});

test("a program's output opens on its first failure, or else on its end", () => {
  const shown = (text) => excerpt(text, nearFailure(text, 24), 24);
  expect(shown(`${filler}not ok 3 - refund\n${filler}`)).toContain("not ok 3 - refund");
  expect(shown(`${filler}the end`)).toMatch(/^…\n.*the end$/s);
});

test("an edited line has its words marked, and a replaced one is marked whole", () => {
  expect(marks("a\nreturn total + tax;\nb", "a\nreturn total + tip;\nb")).toEqual(["tax"]);
  expect(marks("a\nno such file\nb", "a\nreturn total + tip;\nb")).toEqual(["no such file\n"]);
});

test("marking never changes the text", () => {
  const texts = fc.string({ unit: fc.constantFrom("a", "bc", " ", "\n", "é", "😀", "."), maxLength: 60 });
  fc.assert(
    fc.property(texts, texts, (text, other) => {
      expect(
        markDifferences(text, other)
          .map((run) => run.text)
          .join(""),
      ).toBe(text);
    }),
    { numRuns: 1000 },
  );
});
