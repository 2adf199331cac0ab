import { describe, expect, it } from "vitest";
import { claudeBody, hello, refusal, start } from "./provider-support.ts";

const BINDING = ["thinking-binding-controls-2026-08-01"];
const breakpoint = { cache_control: { type: "ephemeral" } };
const script = ({ messages }) => ({ reasoning: `Step ${messages.length}.`, calls: [{ name: "weather", input: {} }] });
const withResult = (messages, { content }) => [
  ...messages,
  { role: "assistant", content },
  { role: "user", content: [{ type: "tool_result", tool_use_id: content.at(-1).id, content: "rain" }] },
];

/** A request that holds three rounds, whose thinking blocks start messages 1, 3 and 5. */
async function threeRounds(model = "claude-opus-5-5") {
  const clients = await start({ script });
  const tools = [...claudeBody.tools, { name: "clock", input_schema: { type: "object" } }];
  const body = structuredClone({ ...claudeBody, model, tools, system: "Be brief.", thinking: { type: "adaptive" } });
  for (const _ of [1, 2, 3])
    body.messages = withResult(body.messages, await clients.claude.stream(body).finalMessage());
  return { ...clients, body };
}

describe("a thinking block's prefix", () => {
  it.each([
    ["the system prompt", 1, (body) => Object.assign(body, { system: "Be kind." })],
    ["a tool's description", 1, (body) => Object.assign(body.tools[0], { description: "Rain?" })],
    ["the set of tools", 1, (body) => body.tools.pop()],
    ["the prompt", 1, (body) => Object.assign(body.messages[0], { content: "Snow?" })],
    ["a call's input", 3, (body) => Object.assign(body.messages[1].content[1], { input: { city: "Rome" } })],
    ["a tool result", 3, (body) => Object.assign(body.messages[2].content[0], { content: "sun" })],
    ["the earlier rounds", 1, (body) => body.messages.splice(1, 2)],
    ["the thinking block before it", 5, (body) => body.messages[3].content.shift()],
  ])("holds %s", async (_, turn, edit) => {
    const { claude, body } = await threeRounds();
    edit(body);
    await expect(claude.create(body)).rejects.toMatchObject(refusal(`messages.${turn}.content.0: Invalid`));
  });

  it.each([
    ["a breakpoint on a tool", (body) => Object.assign(body.tools[0], breakpoint)],
    [
      "one on the system prompt",
      (body) => Object.assign(body, { system: [{ type: "text", text: body.system, ...breakpoint }] }),
    ],
    ["one on a tool result", (body) => Object.assign(body.messages[2].content[0], breakpoint)],
    [
      "the form of a tool result",
      (body) =>
        Object.assign(body.messages[2].content[0], { is_error: false, content: [{ type: "text", text: "rain" }] }),
    ],
    ["the order of tools", (body) => body.tools.reverse()],
    [
      "other parameters",
      (body) => Object.assign(body, { max_tokens: 99, metadata: { user_id: "a" }, output_config: { effort: "low" } }),
    ],
    ["the first thinking block", (body) => body.messages[1].content.shift()],
    ["what follows the block", (body) => Object.assign(body.messages[6].content[0], { content: "sun" })],
  ])("does not hold %s", async (_, edit) => {
    const { claude, body } = await threeRounds();
    edit(body);
    expect((await claude.create(body)).stop_reason).toBe("tool_use");
  });

  it.each([
    ["claude-fable-5-1", true],
    ["claude-sonnet-5-5", true],
    ["claude-haiku-5-5", true],
    ["claude-opus-5-6", true],
    ["claude-mythos-5-1", false],
    ["claude-opus-5", false],
    ["claude-sonnet-4-6", false],
  ])("is checked by %s: %s, and its text by every model", async (model, checked) => {
    const { claude, body, provider } = await threeRounds(model);
    await claude.create({ ...body, system: "Be kind." }).catch(() => {});
    expect(provider.rejections()).toEqual(checked ? [expect.stringContaining("different conversation")] : []);
    body.messages[5].content[0].thinking += " Edited.";
    await expect(claude.create(body)).rejects.toMatchObject(refusal("Invalid `signature`"));
  });
});

describe("thinking.block_binding", () => {
  const binding = (block_binding) => ({ betas: BINDING, thinking: { type: "adaptive", block_binding } });
  const dropping = binding({ prefix_mismatch_behavior: "drop_block" });

  it("drops the blocks after an edit, bills nothing for them, and keeps those made since", async () => {
    const { betaClaude, body } = await threeRounds();
    const intact = await betaClaude.create({ ...body, ...dropping });
    expect(intact.input_transformations).toEqual([]);
    body.messages[2].content[0].content = "snow";
    const edited = await betaClaude.create({ ...body, ...dropping });
    const next = await betaClaude.create({ ...body, ...dropping, messages: withResult(body.messages, edited) });
    for (const { input_transformations } of [edited, next])
      expect(input_transformations).toEqual(
        [3, 5].map((turn) => ({
          type: "thinking_dropped",
          path: `messages.${turn}.content.0`,
          reason: "prefix_binding_mismatch",
        })),
      );
    expect(edited.usage.input_tokens).toBeLessThan(intact.usage.input_tokens);
  });

  it.each([
    [binding({}), "different conversation"],
    [binding({ prefix_mismatch_behavior: "error" }), "different conversation"],
    [binding({ prefix_mismatch_behavior: "ignore" }), "prefix_mismatch_behavior"],
    [{ thinking: dropping.thinking }, "Extra inputs"],
  ])("is no help as %j", async (change, message) => {
    const { betaClaude, body } = await threeRounds();
    await expect(betaClaude.create({ ...body, system: "Be kind.", ...change })).rejects.toMatchObject(refusal(message));
  });

  it("does not excuse an edited block", async () => {
    const { betaClaude, body } = await threeRounds();
    body.messages[1].content[0].thinking = "Other.";
    await expect(betaClaude.create({ ...body, ...dropping })).rejects.toMatchObject(refusal("Invalid `signature`"));
  });
});

describe("Claude", () => {
  it.each([
    ["claude-opus-5", undefined, "thinking"],
    ["claude-opus-5", { type: "disabled" }, "tool_use"],
    ["claude-haiku-5-5", { type: "disabled" }, "tool_use"],
    ["claude-opus-4-8", undefined, "tool_use"],
    ["claude-sonnet-4-20250514", undefined, "tool_use"],
  ])("%s with thinking %j starts with %s", async (model, thinking, type) => {
    const { claude } = await start({ script });
    expect((await claude.create({ ...claudeBody, model, thinking })).content[0].type).toBe(type);
  });

  it.each([
    ["claude-opus-5-5", { type: "disabled" }],
    ["claude-fable-5", { type: "disabled" }],
    ["claude-opus-4-7", { type: "enabled", budget_tokens: 1024 }],
  ])("%s refuses thinking %j", async (model, thinking) => {
    const { claude } = await start();
    await expect(claude.create({ ...claudeBody, model, thinking })).rejects.toMatchObject(refusal("not supported"));
  });

  it("gives only a signature when the display is omitted, and takes it back", async () => {
    const { claude } = await start({ script });
    const body = { ...claudeBody, model: "claude-opus-5-5", thinking: { type: "adaptive", display: "omitted" } };
    const first = await claude.stream(body).finalMessage();
    expect(first.content[0]).toMatchObject({ type: "thinking", thinking: "" });
    expect((await claude.create({ ...body, messages: withResult(hello, first) })).stop_reason).toBe("tool_use");
  });

  it.each(["whole", "streamed"])("reports its speed and further rounds in a %s answer", async (how) => {
    const iterations = [{ type: "compaction", input: 500, output: 70 }];
    const { betaClaude, provider } = await start({ script: () => ({ text: "Hello.", iterations }) });
    const body = { ...claudeBody, model: "claude-opus-5", speed: "fast", betas: ["fast-mode-2026-02-01"] };
    const { usage } = await (how === "whole" ? betaClaude.create(body) : betaClaude.stream(body).finalMessage());
    const { input_tokens, output_tokens } = usage;
    expect(usage).toMatchObject({
      speed: "fast",
      iterations: [
        { type: "compaction", input_tokens: 500, output_tokens: 70 },
        { type: "message", input_tokens, output_tokens },
      ],
    });
    expect(provider.totals()).toMatchObject({ input: input_tokens + 500, output: output_tokens + 70 });
  });
});
