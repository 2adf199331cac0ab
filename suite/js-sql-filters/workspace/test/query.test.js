import assert from "node:assert/strict";
import { test } from "node:test";
import { select } from "../src/query.js";

test("selects by equality", () => {
  assert.deepEqual(select("users", { team: 4 }, { limit: 10 }), {
    text: "SELECT * FROM users WHERE team = $1 LIMIT $2",
    values: [4, 10],
  });
});
