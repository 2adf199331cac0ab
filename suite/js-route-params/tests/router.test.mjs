import assert from "node:assert/strict";
import { test } from "node:test";
import { Router } from "../src/router.js";

const paramsOf = (route, url) => {
  const found = new Router().add(route, "handler").match(url);
  return found && { ...found.params };
};

test("matches everything but parameters literally", () => {
  assert.deepEqual(paramsOf("/feed.xml", "/feed.xml"), {});
  assert.equal(paramsOf("/feed.xml", "/feedXxml"), null);
  assert.deepEqual(paramsOf("/c++/(old)/:id", "/c++/(old)/3"), { id: "3" });
});

test("decodes each parameter once, after matching", () => {
  assert.deepEqual(paramsOf("/files/:name", "/files/a%2Fb%20c"), { name: "a/b c" });
  assert.deepEqual(paramsOf("/files/:name", "/files/100%2525"), { name: "100%25" });
});

test("takes a malformed escape for no match", () => {
  assert.equal(paramsOf("/files/:name", "/files/%E0%A4%A"), null);
});

test("lets the last segment be left out", () => {
  assert.deepEqual(paramsOf("/posts/:page?", "/posts/2?sort=new"), { page: "2" });
  assert.deepEqual(paramsOf("/posts/:page?", "/posts"), {});
  assert.equal(paramsOf("/posts/:page?", "/posts2"), null);
  assert.equal(paramsOf("/posts/:page?", "/posts/2/3"), null);
});
