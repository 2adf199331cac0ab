import assert from "node:assert/strict";
import { test } from "node:test";
import { Router } from "../src/router.js";

test("matches a parameter and ignores the query", () => {
  const router = new Router().add("/users/:id", "user");
  assert.deepEqual(router.match("/users/7?tab=posts"), { handler: "user", params: { id: "7" } });
  assert.equal(router.match("/users"), null);
});
