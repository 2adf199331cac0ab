import Anthropic, { APIError } from "@anthropic-ai/sdk";
import { argumentsOf, type Message } from "../conversation.ts";
import {
  BrokenReply,
  type ModelChoice,
  type ModelConnection,
  type ModelReply,
  type ModelRequest,
  mergeSameRole,
} from "./model.ts";
import { THINKING_BUDGETS } from "./profiles.ts";

/** Anthropic requires a limit. This leaves room for a reply after the largest thinking budget. */
const MAX_OUTPUT_TOKENS = 32_000;
const STOPS: Partial<Record<Anthropic.StopReason, ModelReply["stop"]>> = {
  max_tokens: "output-limit",
  model_context_window_exceeded: "output-limit",
  refusal: "refused",
};

export function connect(choice: ModelChoice): ModelConnection {
  const client = new Anthropic();
  return {
    async respond(request, { signal, onText }) {
      const stream = client.messages.stream(bodyOf(choice, request), { signal }).on("text", (text) => onText(text));
      try {
        return replyOf(await stream.finalMessage());
      } catch (error) {
        throw error instanceof APIError && !stream.response ? error : new BrokenReply(error);
      }
    },
  };
}

/**
 * The four breakpoints follow the tools, the system prompt and the last two user messages. The earlier of those is
 * where the previous request ended, so it is found however many blocks a round has added.
 */
function bodyOf(choice: ModelChoice, { system, tools, messages }: ModelRequest): Anthropic.MessageStreamParams {
  const { enabled, extended, extendedPrefix = extended } = choice.cache;
  const withBreakpoint = <Block>(blocks: Block[], forAnHour: boolean): Block[] => {
    const breakpoint = { cache_control: { type: "ephemeral", ...(forAnHour && { ttl: "1h" }) } };
    return blocks.map((block, at) => (enabled && at === blocks.length - 1 ? { ...block, ...breakpoint } : block));
  };
  const turns = mergeSameRole(messages.map((message) => ({ role: roleOf(message), parts: toBlocks(message) })));
  const latest = turns.filter(({ role }) => role === "user").slice(-2);
  return {
    model: choice.name,
    max_tokens: MAX_OUTPUT_TOKENS,
    tools: withBreakpoint(
      tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: { ...parameters, type: "object" as const } })),
      extendedPrefix,
    ),
    system: withBreakpoint([{ type: "text" as const, text: system }], extendedPrefix),
    messages: turns.map((turn) => ({
      role: turn.role,
      content: latest.includes(turn) ? withBreakpoint(turn.parts, extended) : turn.parts,
    })),
    ...thinkingOf(choice),
  };
}

function thinkingOf({
  effort,
  profile,
}: ModelChoice): Pick<Anthropic.MessageStreamParams, "thinking" | "output_config"> {
  if (!effort) return {};
  if (effort === "none" && profile.thinksByDefault !== "always")
    return profile.thinksByDefault ? { thinking: { type: "disabled" } } : {};
  if (profile.reasoning === "budget") return { thinking: { type: "enabled", budget_tokens: THINKING_BUDGETS[effort] } };
  return {
    thinking: { type: "adaptive" },
    output_config: { effort: effort === "none" || effort === "minimal" ? "low" : effort },
  };
}

function roleOf({ role }: Message): "user" | "assistant" {
  return role === "assistant" ? role : "user";
}

function toBlocks(message: Message): Anthropic.ContentBlockParam[] {
  // A conversation may have begun with a provider whose ids hold characters that are refused here.
  const safe = (id: string): string => id.replace(/[^\w-]/g, "_");
  if (message.role === "user") return [{ type: "text", text: message.text }];
  if (message.role === "tool") {
    const { call, text, failed } = message;
    return [{ type: "tool_result", tool_use_id: safe(call.id), content: text, ...(failed && { is_error: true }) }];
  }
  if (message.native) return message.native as Anthropic.ContentBlockParam[];
  return [
    ...(message.text.trim() ? [{ type: "text" as const, text: message.text }] : []),
    ...message.calls.map((call) => ({
      type: "tool_use" as const,
      id: safe(call.id),
      name: call.name,
      input: argumentsOf(call),
    })),
  ];
}

function replyOf({ content, usage, stop_reason }: Anthropic.Message): ModelReply {
  const blocks = content.filter((block) => block.type !== "text" || block.text.trim());
  const text = blocks.map((block) => (block.type === "text" ? block.text : "")).join("");
  const calls = blocks.flatMap((block) =>
    block.type === "tool_use" ? { id: block.id, name: block.name, arguments: JSON.stringify(block.input) } : [],
  );
  const stop = (stop_reason && STOPS[stop_reason]) ?? "complete";
  const cached = usage.cache_read_input_tokens ?? 0;
  return {
    message: { role: "assistant", text, calls, native: stop === "complete" ? blocks : undefined },
    usage: {
      input: usage.input_tokens + cached + (usage.cache_creation_input_tokens ?? 0),
      cached,
      output: usage.output_tokens,
    },
    stop,
  };
}
