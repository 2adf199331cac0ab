/** Chat Completions has no field for reasoning, so each host that needs it back has added one of its own. */
import { z } from "zod";
import type { ProviderAccount } from "./account.ts";
import type { ChatBody, ChatMessage } from "./chat.ts";
import type { ScriptedAnswer } from "./conversation.ts";
import { demandSignature, demandValidSignature, needsSignatures } from "./gemini-signatures.ts";
import type { ModelHost } from "./hosts.ts";
import { demand } from "./protocol.ts";

/** Google's, on a call. */
export const extraContentSchema = z
  .looseObject({ google: z.looseObject({ thought_signature: z.string().optional() }).optional() })
  .nullish();

/** OpenRouter's, on a message. */
export const reasoningDetailsSchema = z
  .array(z.looseObject({ type: z.string(), data: z.string().optional() }))
  .nullish();

/** What an answer carries of its reasoning. */
export interface CarriedReasoning {
  /** Plain text, and the field that holds it. */
  text?: { field: string; value: string };
  details?: object[];
  /** Fields of the first call. */
  firstCall?: object;
}

type AssistantMessage = Extract<ChatMessage, { role: "assistant" }>;

/** Checks the reasoning that a request sends back, and gives the form that its answer's reasoning takes. */
export function checkReasoning(
  body: ChatBody,
  host: ModelHost,
  account: ProviderAccount,
): (answer: ScriptedAnswer) => CarriedReasoning {
  if (host === "deepseek" && deepSeekThinks(body)) {
    for (const { tool_calls, reasoning_content } of body.messages.filter((message) => message.role === "assistant"))
      demand(
        !tool_calls || typeof reasoning_content === "string",
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
      );
    return ({ reasoning }) => ({ text: { field: "reasoning_content", value: reasoning } });
  }
  if (host === "google") {
    demandSignedCalls(body, account, ({ tool_calls }) => tool_calls?.[0]?.extra_content?.google?.thought_signature);
    return ({ id }) => ({ firstCall: { extra_content: { google: { thought_signature: account.sign(id) } } } });
  }
  if (host === "openrouter" && body.model.startsWith("google/gemini-")) {
    demandSignedCalls(body, account, ({ reasoning_details }) => reasoning_details?.find(({ data }) => data)?.data);
    return (answer) => ({ text: { field: "reasoning", value: answer.reasoning }, details: detailsOf(answer, account) });
  }
  return () => ({});
}

function deepSeekThinks({ model, thinking }: ChatBody): boolean {
  return thinking ? thinking.type === "enabled" : model !== "deepseek-chat";
}

function demandSignedCalls(
  { model, messages }: ChatBody,
  account: ProviderAccount,
  signatureOf: (message: AssistantMessage) => string | undefined,
): void {
  const spoke = messages.findLastIndex(({ role }) => role === "user");
  for (const [at, message] of messages.entries()) {
    if (message.role !== "assistant") continue;
    demandValidSignature(signatureOf(message), account);
    const [call] = message.tool_calls ?? [];
    if (call && at > spoke && needsSignatures(model)) demandSignature(call.function.name, signatureOf(message));
  }
}

function detailsOf({ id, reasoning, calls }: ScriptedAnswer, account: ProviderAccount): object[] {
  return [
    ...(reasoning ? [{ type: "reasoning.text", text: reasoning }] : []),
    { type: "reasoning.encrypted", id: calls[0] && `call_${calls[0].id}`, data: account.sign(id) },
  ].map((detail, index) => ({ ...detail, format: "google-gemini-v1", index }));
}
