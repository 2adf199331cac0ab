import assert from "node:assert/strict";
import { test } from "node:test";
import { filesToUpload } from "../src/upload.js";

test("leaves out every match, in any folder", () => {
  assert.deepEqual(filesToUpload(["a.map", "b.map", "js/c.map", "js/c.js"], "*.map"), ["js/c.js"]);
});

test("leaves out what is in an ignored folder, at any depth", () => {
  assert.deepEqual(filesToUpload(["drafts/a", "drafts/b/c", "blog/drafts/d", "blog/e"], "drafts"), ["blog/e"]);
});

test("matches whole names only", () => {
  const paths = ["drafts.html", "redrafts/a", "site.mapping.json"];
  assert.deepEqual(filesToUpload(paths, "drafts\n*.map"), paths);
});

test("anchors a pattern that has a slash", () => {
  assert.deepEqual(filesToUpload(["img/raw/a.png", "old/img/raw/a.png"], "img/raw"), ["old/img/raw/a.png"]);
});
