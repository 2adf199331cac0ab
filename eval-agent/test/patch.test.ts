import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { structuredPatch } from "diff";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { scratch } from "../../test/support/scratch.ts";
import { applyHunks } from "../src/patch/apply.ts";
import { parsePatch } from "../src/patch/parse.ts";
import { applyPatch } from "../src/tools/apply-patch.ts";
import { openWorkspace } from "../src/workspace/workspace.ts";

const update = (body) => `*** Begin Patch\n*** Update File: f\n${body}\n*** End Patch`;
const patched = (text, patch) => applyHunks("f", text, parsePatch(patch)[0].hunks);

const CODE = "def a():\n    x = 1\n    return x\n\ndef b():\n    x = 1\n    return -x\n";
const CHANGED = CODE.replace("return -x", "return 0");

describe("a sloppy patch applies", () => {
  it.each([
    ["context with no leading space", update("def b():\n    x = 1\n-    return -x\n+    return 0")],
    ["a blank context line with no space", update(" return x\n\n def b():\n     x = 1\n-    return -x\n+    return 0")],
    ["no envelope", "*** Update File: f\n-    return -x\n+    return 0"],
    ["a code fence", `\`\`\`diff\n${update("-    return -x\n+    return 0")}\n\`\`\``],
    ["a here-document", `apply_patch <<'EOF'\n${update("-    return -x\n+    return 0")}\nEOF`],
    ["CRLF", update("-    return -x\n+    return 0").replaceAll("\n", "\r\n")],
    ["line numbers that are wrong", update("@@ -40,2 +40,2 @@ def b():\n-    return -x\n+    return 0")],
    ["a unified diff", "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -7 +7 @@\n-    return -x\n+    return 0\n"],
    ["trailing spaces", update("     x = 1  \n-    return -x \n+    return 0")],
    ["all indentation lost", update(" x = 1\n-return -x\n+return 0")],
    ["an anchor that is not in the file", update("@@ class Missing\n-    return -x\n+    return 0")],
  ])("with %s", (_, patch) => {
    expect(patched(CODE, patch)).toBe(CHANGED);
  });

  it("under the function that it names", () => {
    expect(patched(CODE, update("@@ def a():\n-    x = 1\n+    x = 2"))).toBe(CODE.replace("1", "2"));
    expect(patched(CODE, update("@@ def b\n-    x = 1\n+    x = 2"))).toBe(CODE.replace(/1(?=\n.*-x)/, "2"));
  });

  it("with hunks out of order", () => {
    expect(patched("a\nb\nc\n", update("@@\n-c\n+C\n@@\n-a\n+A"))).toBe("A\nb\nC\n");
  });

  it("and keeps the file's mark, line endings, punctuation and missing last newline", () => {
    expect(patched("\uFEFF“a”\r\nb\r\nc", update(' "a"\n-b\n+B\n c\n+d'))).toBe("\uFEFF“a”\r\nB\r\nc\r\nd");
  });

  it("with the file's mark copied into it", () => {
    expect(patched("\uFEFFa\nb\n", update("-\uFEFFa\n+\uFEFFA"))).toBe("\uFEFFA\nb\n");
    expect(patched("\uFEFFa\nb\n", update(" \uFEFFa\n+A"))).toBe("\uFEFFa\nA\nb\n");
  });

  it("with git's words for a last newline and a move", () => {
    expect(patched("a", update("-a\n\\ No newline at end of file\n+a"))).toBe("a\n");
    expect(patched("a\n", update("-a\n+a\n\\ No newline at end of file"))).toBe("a");
    const moved =
      "diff --git a/f b/g\nsimilarity index 50%\nrename from f\nrename to g\n--- a/f\n+++ b/g\n@@ -1 +1 @@\n-a\n+b";
    expect(parsePatch(moved)).toMatchObject([{ path: "f", moveTo: "g" }]);
    expect(patched("a\n", moved)).toBe("b\n");
  });
});

describe("a doubtful patch is refused", () => {
  it.each([
    [CODE, "-    x = 1\n+    x = 2", "fits 2 places"],
    [CODE, "-    y = 1\n+    y = 2", "does not match"],
    [CODE, "+import os", "has no context"],
    [CODE, " return -x\n+print(x)", "does not match"],
    [CODE, "-return -x\n+    return 0", "does not match"],
    [CODE, "@@ def b():\n-    return x\n+    return 0", "is not under"],
    [CODE, "@@\n-def a():\n+def c():\n@@\n-def a():\n+def d():", "overlaps"],
    ["# List\n- one\n- two\n", "# List\n- one\n+- half", "does not match"],
    ["a\n+b\n", "-a\n+A\n+b", "may be context"],
  ])("%j with %j: %s", (text, body, why) => {
    expect(() => patched(text, update(body))).toThrow(why);
  });

  it("or else gives the very file that it was made from, however it is roughened", () => {
    const line = fc
      .tuple(fc.constantFrom("", "  ", "    ", "\t"), fc.constantFrom("a()", "b()", "}", "return", "c = 1", "- d"))
      .map((parts) => parts.join(""));
    const edit = fc.record({ line, kind: fc.constantFrom("keep", "keep", "keep", "keep", "old", "new") });
    let applied = 0;
    fc.assert(
      fc.property(
        fc.array(edit, { minLength: 4, maxLength: 30 }),
        fc.integer({ min: 1, max: 3 }),
        fc.boolean(),
        (edits, context, bare) => {
          const side = (without) => edits.flatMap(({ line, kind }) => (kind === without ? [] : `${line}\n`)).join("");
          const [before, after] = [side("new"), side("old")];
          const hunks = structuredPatch("", "", before, after, "", "", { context }).hunks;
          const lines = hunks.flatMap((hunk) => [
            "@@",
            ...hunk.lines.map((text) => (bare ? text.replace(/^ /, "") : text)),
          ]);
          let result = after;
          try {
            result = patched(before, update(lines.join("\n")));
            applied += 1;
          } catch {}
          expect(result).toBe(after);
        },
      ),
      { numRuns: 3000 },
    );
    expect(applied).toBeGreaterThan(1500);
  });
});

describe("apply_patch", () => {
  const run = (root, input) => applyPatch.run({ input }, { workspace: openWorkspace(root, {}) });

  it("adds, moves and deletes", () => {
    const root = scratch({ "run.sh": "#!/bin/sh\nold\n", gone: "x" });
    run(
      root,
      "*** Add File: a/new\n+one\n\n+two\n*** Update File: run.sh\n*** Move to: bin/run\n-old\n+new\n*** Delete File: gone",
    );
    expect(readFileSync(join(root, "a/new"), "utf8")).toBe("one\n\ntwo\n");
    expect(readFileSync(join(root, "bin/run"), "utf8")).toBe("#!/bin/sh\nnew\n");
    expect(statSync(join(root, "bin/run")).mode & 0o100).toBe(0o100);
    expect(["run.sh", "gone"].filter((path) => existsSync(join(root, path)))).toEqual([]);
  });

  it.each(["*** Update File: b\n-no\n+yes", "*** Add File: b\n+over", "*** Add File: b/under\n+a file"])(
    "changes nothing if a part fails: %j",
    (part) => {
      const root = scratch({ a: "one\n", b: "two\n" });
      expect(() => run(root, `*** Update File: a\n-one\n+1\n${part}`)).toThrow();
      expect(["a", "b"].map((path) => readFileSync(join(root, path), "utf8"))).toEqual(["one\n", "two\n"]);
    },
  );
});
