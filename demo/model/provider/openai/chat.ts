/** Chat Completions: checks a request, and turns it into a conversation for the script. */

import type { ProviderAccount } from "../account.ts";
import { inputOf, type ScriptedMessage } from "../conversation.ts";
import {
  type AcceptedRequest,
  checkPairedCalls,
  type ProviderProtocol,
  parseBody,
  rejectUnless,
  textOf,
} from "../protocol.ts";
import { chunksOf, completionOf } from "./chat-output.ts";
import { checkReasoning } from "./chat-reasoning.ts";
import { type ChatBody, type ChatMessage, HOST_PARAMETERS, requestSchema } from "./chat-request.ts";
import { hostOf, type ModelHost, OWN_PARAMETERS } from "./hosts.ts";
import {
  blocksOf,
  cachingOf,
  checkCommonRules,
  checkStrictSchema,
  GPT_5_6,
  generationOf,
  isReasoningModel,
  openai,
  servedTierOf,
} from "./openai.ts";

/** With no `host`, the model's name decides which service answers. */
export function chat(host?: ModelHost): ProviderProtocol {
  return {
    vendor: openai,
    path: /\/chat\/completions$/,
    accept: ({ body }, account) => acceptChat(body, account, host),
  };
}

function acceptChat(request: unknown, account: ProviderAccount, chosen: ModelHost | undefined): AcceptedRequest {
  const body = parseBody(requestSchema, request);
  const host = hostOf(body.model, chosen);
  const messages = body.messages.map(messageOf);
  const functions = body.tools?.map((tool) => tool.function) ?? [];
  checkRules(body, host);
  checkPairedCalls(messages);
  const reasoningOf = checkReasoning(body, host, account);
  const blocks = [
    ...functions.map((tool) => ({ text: JSON.stringify(tool) })),
    ...body.messages.flatMap((message) => [
      ...blocksOf(message.role, message.content),
      ...(message.role === "assistant" ? (message.tool_calls ?? []) : []).map((call) => ({
        text: `${call.function.name}\n${call.function.arguments}`,
      })),
    ]),
  ];
  const tools = functions.map(({ name, parameters }) => ({ name, parameters: parameters ?? {} }));
  const withTier = (data: object): object => ({ ...data, service_tier: servedTierOf(body) });
  return {
    conversation: {
      model: body.model,
      tools: body.tool_choice === "none" ? [] : tools,
      messages,
      effort: body.reasoning_effort ?? undefined,
    },
    ...cachingOf(body, blocks),
    stream: body.stream === true,
    maxOutput: body.max_completion_tokens ?? body.max_tokens ?? undefined,
    isFlex: body.service_tier === "flex",
    toJson: (answer) => withTier(completionOf(answer, host, reasoningOf(answer))),
    toEvents: (answer) =>
      chunksOf(answer, host, reasoningOf(answer), body.stream_options?.include_usage === true).map(({ data }) => ({
        data: typeof data === "string" ? data : withTier(data),
      })),
  };
}

function checkRules(body: ChatBody, host: ModelHost): void {
  for (const name of HOST_PARAMETERS)
    rejectUnless(!(name in body) || OWN_PARAMETERS[host].includes(name), `Unknown parameter: '${name}'.`);
  rejectUnless(
    host !== "openai" || body.store || !body.metadata,
    "The 'metadata' parameter is only allowed when 'store' is enabled.",
  );
  // These models reason unless they are told not to, so leaving the effort out is refused too.
  rejectUnless(
    generationOf(body.model) < GPT_5_6 || !body.tools?.length || body.reasoning_effort === "none",
    `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. Use /v1/responses, or set reasoning_effort to 'none'.`,
  );
  rejectUnless(body.tools || !body.tool_choice, "tool_choice is only allowed when tools are given.");
  rejectUnless(
    !body.max_tokens || !isReasoningModel(body.model),
    `${body.model} takes max_completion_tokens, not max_tokens.`,
  );
  checkCommonRules(body, body.reasoning_effort);
  for (const { function: tool } of body.tools ?? [])
    if (tool.strict) checkStrictSchema(tool.name, tool.parameters ?? {});
}

function messageOf(message: ChatMessage): ScriptedMessage {
  const text = textOf(message.content);
  if (message.role === "tool") return { role: "tool", text, callId: message.tool_call_id };
  if (message.role !== "assistant") return { role: message.role === "user" ? "user" : "system", text };
  const calls = (message.tool_calls ?? []).map(({ id, function: call }) => ({
    id,
    name: call.name,
    input: inputOf(call.arguments),
  }));
  return { role: "assistant", text, calls };
}
