import assert from "node:assert/strict";
import { test } from "node:test";
import { filesToUpload } from "../src/upload.js";

test("leaves out every match", () => {
  assert.deepEqual(filesToUpload(["a.map", "b.map", "c.map", "index.html"], "*.map"), ["index.html"]);
});

test("leaves out what is in an ignored folder", () => {
  assert.deepEqual(filesToUpload(["drafts/a.html", "index.html"], "# private\ndrafts\n"), ["index.html"]);
});
