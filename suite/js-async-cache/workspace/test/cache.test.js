import assert from "node:assert/strict";
import { test } from "node:test";
import { createCache } from "../src/cache.js";

test("loads a key once", async () => {
  let loads = 0;
  const cache = createCache(async () => ++loads, { ttlMs: 60_000 });
  assert.equal(await cache.get("a"), 1);
  assert.equal(await cache.get("a"), 1);
});
