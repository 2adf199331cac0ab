import { existsSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import * as acp from "@agentclientprotocol/sdk";
import { expect, it } from "vitest";
import { scratch } from "../../test/support/scratch.ts";
import { call, scripted, start } from "./support.ts";

/** The SDK's own client, as an editor that picks `option` whenever it is asked. */
async function editor(variables, option = "always") {
  const child = start(["acp"], scratch(), variables);
  const [updates, questions] = [[], []];
  const { agent } = acp
    .client({ name: "editor" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", ({ params }) => {
      questions.push(params.toolCall.title);
      return { outcome: { outcome: "selected", optionId: option } };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
  const ask = (sessionId, text, ...more) =>
    agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...more] });
  return { agent, ask, updates, questions };
}

it("an editor drives two turns, and another loads them", async () => {
  const touch = (name) => call("run_in_terminal", { command: `touch ${name}` });
  const { variables, exchanges } = await scripted([touch("a"), { text: "Made a." }, touch("b")]);
  const env = { ...variables, EVAL_AGENT_STATE_DIR: scratch() };
  const cwd = scratch({ "open.ts": "" });
  const { agent, ask, updates, questions } = await editor(env);
  const { sessionId } = await agent.request("session/new", { cwd, mcpServers: [] });
  const link = { type: "resource_link", name: "open.ts", uri: pathToFileURL(join(cwd, "open.ts")).href };
  expect(await ask(sessionId, "Make a.", link)).toMatchObject({ stopReason: "end_turn" });
  expect(await ask(sessionId, "Make b.")).toMatchObject({ stopReason: "end_turn" });

  expect(["a", "b"].map((name) => existsSync(join(cwd, name)))).toEqual([true, true]);
  expect(questions).toEqual(['Allow run_in_terminal {"command":"touch a"}?']);
  expect(updates.slice(0, 2)).toMatchObject([{ sessionUpdate: "tool_call", kind: "execute" }, { status: "completed" }]);
  expect(exchanges.at(-1).conversation.messages[1].text).toContain("Open in the user's editor: open.ts");

  const messages = updates.filter(({ sessionUpdate }) => sessionUpdate === "agent_message_chunk");
  expect(new Set(messages.map(({ messageId }) => messageId)).size).toBe(2);

  const later = await editor(env);
  await later.agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  await later.ask(sessionId, "And now?");
  expect(later.updates.filter(({ sessionUpdate }) => sessionUpdate === "user_message_chunk")).toHaveLength(2);
  expect(exchanges.at(-1).conversation.messages.filter(({ role }) => role === "user")).toHaveLength(3);
});

it("an editor sets a mode, cancels, and is told the cause of an error", async () => {
  let cancel;
  const { variables, exchanges, provider } = await scripted([() => new Promise(() => cancel())]);
  const { agent, ask } = await editor(variables);
  const cwd = scratch({ ".github/agents/ask.agent.md": "---\nname: Ask\ntools: []\n---" });
  const { sessionId, modes } = await agent.request("session/new", { cwd, mcpServers: [] });
  expect(modes.availableModes.map(({ name }) => name)).toEqual(["agent", "Ask"]);

  cancel = () => agent.notify("session/cancel", { sessionId });
  expect(await ask(sessionId, "Think.")).toMatchObject({ stopReason: "cancelled" });
  await agent.request("session/set_mode", { sessionId, modeId: "ask" });
  await ask(sessionId, "Why?");
  expect(exchanges.at(-1).conversation.tools).toEqual([]);

  provider.fail({ status: 403 });
  await expect(ask(sessionId, "Again.")).rejects.toThrow("model-error: 403");
  await expect(ask("other", "Hi.")).rejects.toThrow("There is no session other");
});
