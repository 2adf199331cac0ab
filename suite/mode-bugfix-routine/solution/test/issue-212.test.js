import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../src/parse.js";

test("a doubled dollar escapes expansion", () => {
  assert.equal(parse("PASSWORD=pa$$word").PASSWORD, "pa$word");
});
