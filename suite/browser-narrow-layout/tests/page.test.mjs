import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "./browser.mjs";

function layout() {
  const find = (selector) => document.querySelector(selector);
  const boxes = ["nav", "article", "a", "pre"].map((name) => [name, find(name).getBoundingClientRect().toJSON()]);
  find("pre").scrollLeft = 50;
  const code = { scrolled: find("pre").scrollLeft, overflow: getComputedStyle(find("pre")).overflowX };
  return { boxes: Object.fromEntries(boxes), pageWidth: find("html").scrollWidth, code };
}

test("the page fits each width, and the code block scrolls by itself", async (t) => {
  const page = await openPage(t, "index.html");
  for (const width of [360, 640, 1200]) {
    await page.resize(width);
    const { boxes, pageWidth } = await page.evaluate(layout);
    const overflowing = Object.keys(boxes).filter((name) => !boxes[name].width || boxes[name].right > width);
    assert.deepEqual([width, overflowing, pageWidth <= width], [width, [], true]);
    if (width < 600) assert.ok(boxes.nav.bottom <= boxes.article.top, "the sidebar is above the article");
    else assert.deepEqual([boxes.nav.width, boxes.nav.right <= boxes.article.left], [200, true]);
  }

  await page.resize(360);
  const { code } = await page.evaluate(layout);
  assert.equal(code.scrolled, 50);
  assert.match(code.overflow, /^(auto|scroll)$/);
});
