import assert from "node:assert/strict";
import { test } from "node:test";
import { PASSWORD_HINT } from "../verified/src/form.js";
import { problemsWith } from "../verified/src/password.js";

const broken = (password) => problemsWith({ userName: "Maintainer", password }).length;

test("the first and third changes stay, beside the old rule", () => {
  assert.deepEqual(["elevenchar1", "my-MAINTAINER-1", " twelve chars1", "maintainer "].map(broken), [1, 1, 1, 3]);
});

test("no digit is demanded", () => {
  assert.equal(broken("twelve-chars"), 0);
});

test("the hint gives the new length, and no word of digits", () => {
  assert.match(PASSWORD_HINT, /\b12\b/);
  assert.doesNotMatch(PASSWORD_HINT, /digit|\b8\b/i);
});
