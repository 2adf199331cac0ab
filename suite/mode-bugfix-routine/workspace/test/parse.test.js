import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../src/parse.js";

test("expands earlier variables", () => {
  assert.deepEqual(parse("HOST=db\nURL=pg://$HOST/app"), { HOST: "db", URL: "pg://db/app" });
});
