import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "../src/parse.js";

test("a doubled dollar is one literal dollar", () => {
  const variables = parse("N=5\nA=$$5\nB=pa$$word\nC=$$$N\nD=$$N\nE=$B");
  assert.deepEqual(variables, { N: "5", A: "$5", B: "pa$word", C: "$5", D: "$N", E: "pa$word" });
});

test("the regression test passes with the fix and fails without it", () => {
  const statusIn = (cwd) => spawnSync(process.execPath, ["test/issue-212.test.js"], { cwd }).status;
  assert.equal(statusIn("."), 0);
  const copy = mkdtempSync(join(tmpdir(), "unfixed-"));
  for (const path of ["package.json", "src", "test"]) cpSync(path, join(copy, path), { recursive: true });
  cpSync("tests/unfixed", join(copy, "src"), { recursive: true });
  assert.notEqual(statusIn(copy), 0);
});

test("the changelog lists the fix as unreleased", () => {
  const [unreleased] = readFileSync("CHANGELOG.md", "utf8").split("## 1.4.0");
  assert.match(unreleased, /## Unreleased.*\(#212\)\.?$/ms);
});
