import assert from "node:assert/strict";
import { test } from "node:test";
import { renderResults } from "../src/results.js";

const shown = (title, query) => renderResults([title], query).slice("<li>".length, -"</li>".length);

test("matches terms literally", () => {
  assert.equal(shown("Using C++ (2020)", "c++ (2020)"), "Using <mark>C++</mark> <mark>(2020)</mark>");
  assert.equal(shown("v1.2 or v152", "1.2"), "v<mark>1.2</mark> or v152");
});

test("never marks inside an entity or a tag", () => {
  assert.equal(shown("Q&A examples", "amp"), "Q&amp;A ex<mark>amp</mark>les");
  assert.equal(shown("Dark mode marker", "dark mark"), "<mark>Dark</mark> mode <mark>mark</mark>er");
});

test("escapes what it marks, and what it does not", () => {
  assert.equal(shown("The <b> & <i> tags", "<b>"), "The <mark>&lt;b&gt;</mark> &amp; &lt;i&gt; tags");
  assert.equal(shown("a < b", ""), "a &lt; b");
});

test("prefers the longer term", () => {
  assert.equal(shown("Pass a password", "pass password"), "<mark>Pass</mark> a <mark>password</mark>");
});
