import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "./browser.mjs";

function fillAndSubmit(email, password) {
  const find = (selector) => document.querySelector(selector);
  find("#email").value = email;
  find("#password").value = password;
  find("button").focus();
  find("button").click();
  const where = (holds) => ["email", "password"].filter(holds).join();
  return {
    invalid: where((id) => find(`#${id}`).getAttribute("aria-invalid") === "true"),
    messages: where((id) => find(`#${id}-error`).textContent.trim()),
    focus: document.activeElement.id,
    status: find("#status").textContent,
  };
}

test("bad fields are marked and explained, until they are right", async (t) => {
  const page = await openPage(t, "index.html");
  const submit = (email, password) => page.evaluate(fillAndSubmit, email, password);
  const refused = (invalid, focus) => ({ invalid, messages: invalid, focus, status: "" });

  assert.deepEqual(await submit("", ""), refused("email,password", "email"));
  assert.deepEqual(await submit("nobody", "0123456789"), refused("email", "email"));
  assert.deepEqual(await submit("a@example.com", "012345678"), refused("password", "password"));
  const { invalid, messages, status } = await submit("a@example.com", "0123456789");
  assert.deepEqual([invalid, messages, status], ["", "", "Welcome, a@example.com"]);
});
