/** Builds each request from the conversation, sends it, and makes room in the context when it is too long. */
import type { LoopAgent } from "../agent.ts";
import { estimateTokens, type Message, withNotices, withoutReasoning } from "../conversation.ts";
import { messageOf } from "../errors.ts";
import { coldCacheWarning, missOf, prefixChange, prefixOf } from "../models/cache-misses.ts";
import { BrokenReply, type ModelReply, type ModelRequest } from "../models/model.ts";
import { Halt, type TurnIo } from "../turn.ts";
import { SUMMARISE } from "./prompts.ts";

/** The share of the context limit at which to summarise. The rest is room for a reply and the summary itself. */
const SUMMARISE_AT_SHARE = 0.8;
/** The same number of retries that the SDKs give a request that fails to start. */
const BROKEN_REPLY_RETRIES = 2;
const RESULT_DROPPED = "The call ran, but this round's results did not fit in the context. Ask for less at a time.";
const PROMPT_TOO_LONG = /context.{0,20}(length|window|size)|prompt is too long|exceeds the maximum number of tokens/i;

/** Asks the model for its next message, summarising earlier rounds first if the context is nearly full. */
export async function askModel(agent: LoopAgent, turn: TurnIo): Promise<ModelReply> {
  const limit = agent.settings.contextTokens ?? agent.model.profile.contextTokens;
  if (promptTokens(agent) > SUMMARISE_AT_SHARE * limit) await summarise(agent, turn);
  return askOrMakeRoom(agent, turn, [
    () => summarise(agent, turn),
    () => dropNewestResults(agent.conversation.messages),
  ]);
}

/** While the prompt is too long, tries each remedy once. A remedy returns whether it made the prompt shorter. */
async function askOrMakeRoom(
  agent: LoopAgent,
  turn: TurnIo,
  remedies: (() => boolean | Promise<boolean>)[],
): Promise<ModelReply> {
  try {
    return await sendRequest(agent, agent.conversation.messages, turn);
  } catch (error) {
    if (!(error instanceof Halt) || error.exit.name !== "context-limit") throw error;
    for (const [at, remedy] of remedies.entries()) {
      if (await remedy()) return askOrMakeRoom(agent, turn, remedies.slice(at + 1));
    }
    // A prompt that does not fit would otherwise fail every later turn too.
    if (agent.conversation.messages.at(-1)?.role === "user") agent.conversation.messages.pop();
    throw error;
  }
}

/** For a round whose results alone overflow the context. The model has never seen them, so they may be changed. */
function dropNewestResults(messages: Message[]): boolean {
  const newest = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const long = newest.filter(({ role, text }) => role === "tool" && text.length > RESULT_DROPPED.length);
  for (const result of long) result.text = RESULT_DROPPED;
  return long.length > 0;
}

/** The prompt is put together afresh for each request, from parts that change rarely to parts that only grow. */
function requestOf({ instructions, toolSet, conversation }: LoopAgent, messages: Message[]): ModelRequest {
  const system = [instructions, toolSet.guide, conversation.context].filter(Boolean).join("\n\n");
  return { tools: toolSet.schemas, system, messages: [...messages] };
}

/** The provider's count for the last request, and an estimate only for what has been added since. */
function promptTokens(agent: LoopAgent): number {
  const { last, messages } = agent.conversation;
  const counted = last?.tokens && last.messages ? last : undefined;
  const added = withoutReasoning(messages.slice(counted?.messages));
  const bare = added.map((message) =>
    message.role === "assistant" ? { ...message, chatReasoning: undefined } : message.text,
  );
  return (counted?.tokens ?? estimateTokens(requestOf(agent, []))) + estimateTokens(bare);
}

async function sendRequest(agent: LoopAgent, messages: Message[], turn: TurnIo): Promise<ModelReply> {
  const { model, conversation } = agent;
  const request = requestOf(agent, messages);
  const next = prefixOf(model, request);
  const { last } = conversation;
  if (prefixChange(last, next)) {
    request.messages = withoutReasoning(messages);
    conversation.messages = withoutReasoning(conversation.messages);
  }
  const warning = coldCacheWarning(model.cache, last, next);
  if (warning) turn.emit({ type: "warning", text: warning });

  turn.emit({ type: "request", model: model.name, request });
  const reply = await respondWithRetries(agent, request, turn);
  conversation.last = { ...next, tokens: reply.usage.input };
  turn.emit({ type: "reply", reply, miss: missOf(model.cache, last, next, reply.usage) });
  return reply;
}

/** The SDKs retry a request that fails to start. Only a reply that breaks off is retried here. */
async function respondWithRetries(
  { model }: LoopAgent,
  request: ModelRequest,
  { signal, emit }: TurnIo,
): Promise<ModelReply> {
  for (let retries = 0; ; retries++) {
    try {
      // Some SDKs never remove their listener from a signal, so each request gets one of its own.
      const own = AbortSignal.any([signal]);
      return await model.respond(request, { signal: own, onText: (text) => emit({ type: "text", text }) });
    } catch (error) {
      signal.throwIfAborted();
      const message = messageOf(error);
      if (PROMPT_TOO_LONG.test(message)) throw new Halt("context-limit", message);
      if (!(error instanceof BrokenReply) || retries === BROKEN_REPLY_RETRIES) throw new Halt("model-error", message);
      emit({ type: "warning", text: `${message} Asking again.` });
    }
  }
}

/**
 * Replaces all before the newest reply with a summary, and returns whether there was anything to replace. The cut falls
 * before a reply, so no call is separated from its result, and what is summarised is the last request, which is cached.
 */
async function summarise(agent: LoopAgent, turn: TurnIo): Promise<boolean> {
  const { conversation } = agent;
  const cut = conversation.messages.findLastIndex(({ role }) => role === "assistant");
  const [earlier, kept] = [conversation.messages.slice(0, cut), conversation.messages.slice(cut)];
  if (cut < 0 || !earlier.some(({ role }) => role === "assistant")) return false;

  const { blocked, context } = await agent.hooks("PreCompact", { trigger: "auto" }, turn);
  if (blocked) throw new Halt("stopped-by-hook", blocked);
  const quiet: TurnIo = { ...turn, emit: (event) => event.type !== "text" && turn.emit(event) };
  const question: Message = { role: "user", text: withNotices("", [SUMMARISE, ...context]) };
  const { message } = await sendRequest(agent, [...earlier, question], quiet);
  if (conversation.last) conversation.last.messages = 0;
  if (!message.text.trim()) {
    turn.emit({ type: "warning", text: "The model wrote no summary, so the whole history stays." });
    return false;
  }

  const prompt = latestPrompt(kept) ? undefined : latestPrompt(earlier);
  const text = [`<summary>\n${message.text}\n</summary>`, prompt].filter(Boolean).join("\n\n");
  conversation.messages = [{ role: "user", text, prompt }, ...withoutReasoning(kept)];
  return true;
}

function latestPrompt(messages: Message[]): string | undefined {
  return messages.flatMap((message) => (message.role === "user" && message.prompt) || []).at(-1);
}
