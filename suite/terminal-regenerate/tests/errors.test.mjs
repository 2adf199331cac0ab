import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { describeFailure } from "../src/client.js";

const generated = () => ["src/errors.json", "docs/errors.md"].map((path) => readFileSync(path, "utf8"));

test("the client knows 429, and still knows the others", () => {
  assert.deepEqual(describeFailure(429), { name: "RateLimited", retryable: true, message: "Too many requests" });
  assert.equal(describeFailure(404).name, "NotFound");
});

test("the catalogue's source has it, and what is generated from it is fresh", () => {
  assert.match(readFileSync("errors.csv", "utf8"), /^429,RateLimited,/m);
  const before = generated();
  execFileSync(process.execPath, ["scripts/generate.js"]);
  assert.deepEqual(generated(), before);
  assert.match(before[1], /429 RateLimited/);
});
