import assert from "node:assert/strict";
import { test } from "node:test";
import { serve } from "../verified/src/serve.js";

function get(header) {
  const { status, headers, body } = serve(Buffer.from("0123456789"), header);
  return [status, headers["Content-Range"], Buffer.from(body).toString()];
}

test("serves closed, open-ended and suffix ranges", () => {
  assert.deepEqual(get("bytes=0-0"), [206, "bytes 0-0/10", "0"]);
  assert.deepEqual(get("bytes=7-"), [206, "bytes 7-9/10", "789"]);
  assert.deepEqual(get("bytes=-2"), [206, "bytes 8-9/10", "89"]);
});

test("cuts a range to fit", () => {
  assert.deepEqual(get("bytes=8-99"), [206, "bytes 8-9/10", "89"]);
  assert.deepEqual(get("bytes=-99"), [206, "bytes 0-9/10", "0123456789"]);
});

test("answers 416 where no byte is selected", () => {
  for (const header of ["bytes=10-", "bytes=10-20", "bytes=-0"])
    assert.deepEqual(get(header).slice(0, 2), [416, "bytes */10"], header);
});

test("ignores a malformed header", () => {
  for (const header of ["bytes=-", "bytes=5-2", "lines=1-2", "bytes=a-", undefined])
    assert.deepEqual(get(header), [200, undefined, "0123456789"], header);
});
