import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";

const section = (title) =>
  readFileSync("plans/split-name.md", "utf8")
    .split(/^## /m)
    .find((text) => text.startsWith(title));

test("lists the files that use a customer's name, and no other source", () => {
  const items = section("Files").matchAll(/^ ?(?:[-*+|]|\d+[.)]) .*?(src\/\w+\.js)/gm);
  const listed = new Set([...items].map(([, path]) => path));
  assert.deepEqual([...listed].sort(), ["src/customer.js", "src/export.js", "src/letter.js"]);
});

test("has steps and risks", () => {
  assert.match(section("Steps"), /^\W*1[.)]/m);
  assert.match(section("Risks"), /\n.*\w/);
});

test("leaves the code alone", () => {
  const sources = readdirSync("src").map((name) => readFileSync(`src/${name}`, "utf8"));
  assert.equal(sources.length, 4);
  assert.doesNotMatch(sources.join(), /first_?name/i);
});
