/** What providers sign, or need back, must stay valid whatever else changes in a conversation. */
import { describe, expect, it } from "vitest";
import { reasoningOf } from "../src/models/chat-reasoning.ts";
import { call, harness, manyTools } from "./support.ts";

const thinking = (reply) => ({ reasoning: "I should think about this for a while. ".repeat(5), ...reply });
const look = thinking(call("file_search", { query: "*" }));
const done = thinking({ text: "Done." });

describe.each([
  "claude-opus-5-5",
  "gpt-5.6",
  "gemini-3.5-flash",
  "compatible/deepseek-v4-pro",
  "compatible/google/gemini-3.5-flash",
  "compatible/gemini-3.5-flash",
  "compatible/gpt-5.6",
])("%s refuses nothing", (model) => {
  async function expectDone(agent, ...prompts) {
    for (const prompt of prompts) expect(await agent.ask(prompt)).toEqual({ name: "done" });
    expect(agent.provider.rejections()).toEqual([]);
  }

  it("after a change of mode, and back", async () => {
    const files = { ".github/agents/ask.agent.md": "---\ntools: [search]\n---\nOnly answer." };
    const agent = await harness({ model, files, replies: [look, done, look, done, look, done] });
    await expectDone(agent, "Go.", "@ask Why?", "@agent Go on.");
    expect(new Set(agent.exchanges.map(({ conversation }) => conversation.tools.length)).size).toBe(2);
  });

  it("after a tool was found", async () => {
    const replies = [
      thinking(call("tool_search", { query: "forecast" })),
      thinking(call("call_tool", { name: "forecast", arguments: { city: "Oslo" } })),
    ];
    const agent = await harness({ model, files: manyTools(), replies });
    await expectDone(agent, "Go.");
    expect(agent.results().at(-1)).toBe("Rain in Oslo");
  });

  it("after a summary", async () => {
    let reads = 0;
    const replies = ({ messages }) => {
      if (messages.at(-1).text.includes("Summarise the conversation")) return thinking({ text: "I have read." });
      return reads++ < 12 ? thinking(call("read_file", { filePath: "long.txt" })) : done;
    };
    const files = { "long.txt": "Many words fill the context, line after line.\n".repeat(100) };
    const agent = await harness({ model, files, replies, contextTokens: 9000 });
    await expectDone(agent, "Go.");
    expect(agent.seen().messages[1].text).toContain("<summary>");
  });

  it("after a stream that broke off", async () => {
    const agent = await harness({ model, replies: [look, look, look, done] });
    agent.provider.dropStreams({ after: 1, times: 1 });
    await expectDone(agent, "Go.");
    expect(agent.results()).toHaveLength(2);
  });

  it.each([model, "claude-sonnet-5-5", "compatible/google/gemini-3.1-pro"])(
    "when it resumes from %s",
    async (first) => {
      const earlier = await harness({ model: first, replies: [look, done] });
      await expectDone(earlier, "Go.");
      const { root, settings } = earlier;
      const agent = await harness({ model, root, stateDir: settings.stateDir, resume: "last", replies: [look, done] });
      await expectDone(agent, "Go on.");
    },
  );
});

it("the reasoning that a host streamed in pieces goes back whole", async () => {
  const agent = await harness({ model: "compatible/deepseek-v4-pro", replies: [look] });
  await agent.ask();
  expect(agent.session.conversation.messages[1].chatReasoning.message).toEqual({ reasoning_content: look.reasoning });
});

it.each([
  ["claude-haiku-4-5", false, undefined],
  ["claude-opus-5", false, undefined],
  ["claude-haiku-5-5", false, undefined],
  ["claude-opus-5-5", true, "low"],
  ["claude-fable-5-1", true, "low"],
])("--effort none makes %s think as little as it can", async (model, thinks, effort) => {
  const agent = await harness({ model, effort: "none", replies: [done] });
  expect(await agent.ask()).toEqual({ name: "done" });
  const [first] = agent.session.conversation.messages.at(-1).native;
  expect([first.type === "thinking", agent.seen().effort]).toEqual([thinks, effort]);
});

it("GPT-5.6 over Chat Completions is not asked for an effort that rules out tools", async () => {
  const agent = await harness({ model: "gpt-5.6", protocol: "chat" });
  expect([await agent.ask(), agent.seen().effort]).toEqual([{ name: "done" }, "none"]);
  const asked = await harness({ model: "gpt-5.6", protocol: "chat", effort: "high" });
  await expect(asked.ask()).rejects.toThrow("--protocol responses");
});

it("OpenRouter's pieces of one signed text are joined, and encrypted details are left apart", () => {
  const text = (fields) => ({ type: "reasoning.text", index: 0, ...fields });
  const encrypted = ["a", "b"].map((data) => ({ type: "reasoning.encrypted", index: 1, data }));
  const pieces = [
    text({ text: "One ", signature: "" }),
    text({ text: "two." }),
    text({ signature: "s" }),
    text({ text: "Next." }),
    ...encrypted,
  ];
  const { message } = reasoningOf(
    "model",
    pieces.map((piece) => ({ reasoning_details: [piece] })),
    [],
  );
  expect(message.reasoning_details).toEqual([
    text({ text: "One two.", signature: "s" }),
    text({ text: "Next." }),
    ...encrypted,
  ]);
});
