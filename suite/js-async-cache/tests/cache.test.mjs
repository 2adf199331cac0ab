import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { createCache } from "../src/cache.js";

function setUp() {
  const loads = [];
  const clock = { ms: 0 };
  const load = () => new Promise((resolve, reject) => loads.push({ resolve, reject }));
  const cache = createCache(load, { ttlMs: 100, now: () => clock.ms });
  const start = async (key = "a") => {
    const got = cache.get(key).catch((error) => error.message);
    await settle();
    return { got };
  };
  return { loads, clock, cache, start };
}

test("overlapping calls share a load, key by key", async () => {
  const { loads, start } = setUp();
  const calls = [await start("a"), await start("a"), await start("b")];
  assert.equal(loads.length, 2);
  loads[0].resolve("A");
  loads[1].resolve("B");
  assert.deepEqual(await Promise.all(calls.map(({ got }) => got)), ["A", "A", "B"]);
});

test("a failure reaches every caller, and is then forgotten", async () => {
  const { loads, start } = setUp();
  const calls = [await start(), await start()];
  loads[0].reject(new Error("down"));
  assert.deepEqual(await Promise.all(calls.map(({ got }) => got)), ["down", "down"]);
  await start();
  assert.equal(loads.length, 2);
});

test("a value's life starts when it arrives", async () => {
  const { loads, clock, start } = setUp();
  const { got } = await start();
  clock.ms = 500;
  loads[0].resolve("slow");
  await got;
  clock.ms = 599;
  await start();
  assert.equal(loads.length, 1);
  clock.ms = 601;
  await start();
  assert.equal(loads.length, 2);
});

test("a load that was invalidated neither overwrites nor evicts a newer one", async () => {
  for (const end of ["resolve", "reject"]) {
    const { loads, cache, start } = setUp();
    await start();
    cache.invalidate("a");
    await start();
    loads[1].resolve("new");
    await settle();
    loads[0][end](new Error("old"));
    await settle();
    const { got } = await start();
    assert.equal(loads.length, 2);
    assert.equal(await got, "new");
  }
});
