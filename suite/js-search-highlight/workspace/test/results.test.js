import assert from "node:assert/strict";
import { test } from "node:test";
import { renderResults } from "../src/results.js";

test("marks the word that was searched for", () => {
  assert.equal(renderResults(["Reset a password", "Billing"], "reset"), "<li><mark>Reset</mark> a password</li>");
});
