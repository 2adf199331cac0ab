import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "./browser.mjs";

function clickHeading(column) {
  const headings = [...document.querySelectorAll("th")];
  headings[column].querySelector("button").click();
  const order = [...document.querySelector("tbody").rows].map((row) => row.cells[0].textContent[0]).join("");
  return [order, ...headings.map((heading) => heading.getAttribute("aria-sort"))];
}

test("a heading sorts by its real values, and a second click reverses them", async (t) => {
  const page = await openPage(t, "index.html");
  const click = (column) => page.evaluate(clickHeading, column);

  assert.deepEqual(await click(1), ["cdab", null, "ascending"]);
  assert.deepEqual(await click(1), ["badc", null, "descending"]);
  assert.deepEqual(await click(1), ["cdab", null, "ascending"]);
  assert.deepEqual(await click(0), ["abcd", "ascending", null]);
  assert.deepEqual(await click(1), ["cdab", null, "ascending"]);
});
