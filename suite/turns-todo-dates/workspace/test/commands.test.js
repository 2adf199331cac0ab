import assert from "node:assert/strict";
import { test } from "node:test";
import { run } from "../src/commands.js";

test("lists what was added", () => {
  const items = [];
  run(items, ["add", "Buy", "milk"], "2026-03-01");
  assert.deepEqual(run(items, ["list"], "2026-03-01"), ["Buy milk"]);
});
