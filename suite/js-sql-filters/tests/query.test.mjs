import assert from "node:assert/strict";
import { test } from "node:test";
import { select, update } from "../src/query.js";

test("numbers placeholders across lists, nulls and the limit", () => {
  assert.deepEqual(select("users", { role: ["admin", "owner"], left_at: null, team: 4, age: [1, 2] }, { limit: 5 }), {
    text: "SELECT * FROM users WHERE role IN ($1, $2) AND left_at IS NULL AND team = $3 AND age IN ($4, $5) LIMIT $6",
    values: ["admin", "owner", 4, 1, 2, 5],
  });
});

test("an empty list matches nothing", () => {
  assert.deepEqual(select("users", { id: [] }), { text: "SELECT * FROM users WHERE FALSE", values: [] });
});

test("skips undefined, and keeps other falsy values", () => {
  assert.deepEqual(select("users", { name: undefined, active: false, score: 0 }), {
    text: "SELECT * FROM users WHERE active = $1 AND score = $2",
    values: [false, 0],
  });
});

test("numbers an update's filters after its changes", () => {
  assert.deepEqual(update("users", { team: null }, { id: [7, 8], left_at: null }), {
    text: "UPDATE users SET team = $1 WHERE id IN ($2, $3) AND left_at IS NULL",
    values: [null, 7, 8],
  });
  assert.equal(update("users", { team: 1 }, { team: null }).text, "UPDATE users SET team = $1 WHERE team IS NULL");
});

test("refuses an update whose filters are all skipped", () => {
  assert.throws(() => update("users", { team: 1 }, { id: undefined }));
});
