import assert from "node:assert/strict";
import { test } from "node:test";
import { run } from "../src/commands.js";

const items = [];
const say = (line) => run(items, line.split(" "), "2026-03-10");
for (const words of ["Pay rent --due 2026-03-09", "Read", "Call --due 2026-03-10", "File tax --due 2026-01-31"])
  say(`add ${words}`);

test("overdue lists what was due before today, oldest first", () => {
  assert.deepEqual(say("overdue"), ["File tax (due 2026-01-31)", "Pay rent (due 2026-03-09)"]);
});

test("the list shows dates, and keeps its order", () => {
  assert.deepEqual(say("list"), [
    "Pay rent (due 2026-03-09)",
    "Read",
    "Call (due 2026-03-10)",
    "File tax (due 2026-01-31)",
  ]);
});

test("what is done is not overdue", () => {
  say("done 4");
  assert.deepEqual(say("overdue"), ["Pay rent (due 2026-03-09)"]);
});
