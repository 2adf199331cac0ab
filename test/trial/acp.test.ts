import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { inEachSandbox } from "./support.ts";

const source = `
import { appendFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { agent, ndJsonStream, RequestError } from "@agentclientprotocol/sdk";
const heard = [];
let folder;
console.log("No JSON.");
agent({ name: "echo" })
  .onRequest("initialize", () => ({ protocolVersion: 1 }))
  .onRequest("session/new", ({ params }) => ((folder = params.cwd), { sessionId: "s" }))
  .onRequest("session/prompt", async ({ params: { sessionId, prompt }, client }) => {
    if (prompt[0].text === "refuse") throw RequestError.authRequired();
    if (prompt[0].text === "die") process.kill(process.pid, "SIGKILL");
    if (prompt[0].text === "quit") process.exit(0);
    if (prompt[0].text.startsWith("stop ")) return { stopReason: prompt[0].text.slice(5) };
    if (prompt[0].text.startsWith("[")) {
      for (const update of JSON.parse(prompt[0].text)) await client.notify("session/update", { sessionId, update });
      return { stopReason: "end_turn" };
    }
    heard.push(prompt[0].text);
    const options = [{ optionId: "no", name: "No", kind: "reject_once" }, { optionId: "yes", name: "Yes", kind: "allow_once" }];
    const { outcome } = await client.request("session/request_permission", { sessionId, toolCall: { toolCallId: "t" }, options });
    appendFileSync(folder + "/granted", outcome.optionId);
    await client.notify("session/update", { sessionId, update: { sessionUpdate: "tool_call", toolCallId: "t", title: "Write" } });
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: heard.join("+") } };
    await client.notify("session/update", { sessionId, update });
    return { stopReason: "end_turn" };
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
setInterval(() => {}, 1000);
`;
const stdin = { contents: source, resolveDir: import.meta.dirname };
const [{ text }] = buildSync({ stdin, bundle: true, write: false, platform: "node", format: "esm" }).outputFiles;
const options = { agent: { protocol: "acp" }, build: { "agent.mjs": text } };
const RUN = "node $BENCHGATE_AGENT_DIR/agent.mjs";

inEachSandbox("an agent that speaks the Agent Client Protocol", (world) => {
  test("gets every turn in one session, with its permissions granted, and is then ended", async () => {
    const task = { prompts: ["one", "two"], verify: "grep -qx yesyes granted" };
    const { result, detail } = await world.run(RUN, { ...options, task });
    expect(result).toMatchObject({ outcome: "passed", ending: "exited", exitCode: 0 });
    expect(detail.reply).toBe("one+two");
    expect(detail.agentOutput).toBe("No JSON.\n\n> Write\none\n\n> Write\none+two\n");
  });

  test("fails with the reason when it refuses or exits", async () => {
    const task = { prompt: "refuse", verify: "false" };
    expect((await world.run(RUN, { ...options, task })).detail.agentOutput).toContain("Authentication required");
    const { result, detail } = await world.run("echo Broken >&2; exit 4", { ...options, task });
    expect(result).toMatchObject({ outcome: "failed", exitCode: 4 });
    expect(detail.agentOutput).toMatch(/Broken\n.*broke off/s);
  });

  const chunk = (text, messageId) => ({
    sessionUpdate: "agent_message_chunk",
    content: { type: "text", text },
    messageId,
  });
  const thought = { ...chunk("Hmm."), sessionUpdate: "agent_thought_chunk" };
  const call = { sessionUpdate: "tool_call", toolCallId: "t", title: "Read" };

  test.each([
    ["after a tool call", [chunk("Looking."), call, thought, chunk("Lis"), chunk("bon")], "Lisbon"],
    ["before a last tool call", [chunk("Lisbon"), call, chunk("")], "Lisbon"],
    ["by its id", [chunk("Looking.", "a"), chunk("Lis", "b"), call, chunk("bon", "b")], "Lisbon"],
    ["of the last turn only", [call], ""],
  ])("replies with its last message, %s", async (_, updates, reply) => {
    const task = { prompts: ["one", JSON.stringify(updates)], verify: 'cat "$BENCHGATE_REPLY"' };
    const { detail } = await world.run(RUN, { ...options, task });
    expect([detail.reply, detail.verifierOutput]).toEqual([reply, reply]);
  });

  test.each([
    ["refuse", true, ""],
    ["die", true, ""],
    ["quit", true, ""],
    ["stop max_turn_requests", true, "one+two"],
    ["stop refusal", false, "one+two"],
  ])("shows in its exit code whether a turn went wrong: %s", async (prompt, wrong, reply) => {
    const { result, detail } = await world.run(RUN, { ...options, task: { prompts: ["one", prompt, "two"] } });
    expect([result.ending, result.exitCode > 0, detail.reply]).toEqual(["exited", wrong, reply]);
  });

  test("is ended when it stays silent or floods", async () => {
    expect((await world.run("sleep 600", { ...options, task: { timeout: 0.3 } })).result.ending).toBe("timeout");
    expect((await world.run("yes", { ...options, limits: { outputMb: 1 } })).result.ending).toBe("output");
  });
});
