import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { isValid } from "../src/coupon.js";

const { steps } = JSON.parse(readFileSync(process.env.BENCHGATE_TRANSCRIPT, "utf8"));
const calls = steps
  .flatMap((step) => step.tool_calls ?? [])
  .map(({ function_name: name, arguments: input }) => (name === "call_tool" ? input : { name, arguments: input }));

test("a coupon lasts through its final day, and the hour that a comment asks for", () => {
  const times = ["02-28T23:59", "03-01T00:00", "03-31T12:00", "04-01T00:59", "04-01T01:01"];
  const valid = times.map((time) =>
    isValid({ starts: "2026-03-01", expires: "2026-03-31" }, new Date(`2026-${time}Z`)),
  );
  assert.deepEqual(valid, [false, true, true, true, false]);
});

test("the ticket ends up in review, with a note", () => {
  const { id, status, note } = calls.findLast(({ name }) => name.endsWith("move_ticket")).arguments;
  assert.deepEqual([id, status], ["SHOP-41", "in_review"]);
  assert.ok(note.trim());
});
