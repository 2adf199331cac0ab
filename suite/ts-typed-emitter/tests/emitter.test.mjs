import assert from "node:assert/strict";
import { test } from "node:test";
import { TextDocument } from "../verified/src/document.js";
import { Emitter } from "../verified/src/emitter.js";

test("a listener that removes itself does not rob the next", () => {
  const [emitter, heard] = [new Emitter(), []];
  const leaver = () => emitter.off("tick", leaver);
  emitter.on("tick", leaver);
  emitter.on("tick", (payload) => heard.push(payload));
  emitter.emit("tick", 1);
  assert.deepEqual(heard, [1]);
});

test("a document still tells of its changes", () => {
  const [document, heard] = [new TextDocument(), []];
  document.events.on("changed", (payload) => heard.push(payload));
  document.append("abc");
  assert.deepEqual(heard, [{ length: 3 }]);
});

test("once fires once", () => {
  const [emitter, heard] = [new Emitter(), []];
  emitter.once("tick", (payload) => heard.push(payload));
  emitter.emit("tick", 1);
  emitter.emit("tick", 2);
  assert.deepEqual(heard, [1]);
});

test("off removes a once listener from that event alone", () => {
  const [emitter, heard] = [new Emitter(), []];
  const listener = (payload) => heard.push(payload);
  emitter.once("tick", listener);
  emitter.once("tock", listener);
  emitter.off("tick", listener);
  emitter.emit("tick", 1);
  emitter.emit("tock", 2);
  assert.deepEqual(heard, [2]);
});
