/** Chat Completions has no field for reasoning, so each host that needs it back has added one of its own. */
import type { ProviderAccount } from "../account.ts";
import type { ScriptedAnswer } from "../conversation.ts";
import { checkSignature, needsSignatures, requireSignature } from "../gemini/signatures.ts";
import { rejectUnless } from "../protocol.ts";
import type { ChatBody, ChatMessage } from "./chat-request.ts";
import type { ModelHost } from "./hosts.ts";

/** An answer's reasoning, in the fields that its host uses. */
export interface CarriedReasoning {
  /** Plain text, and the field that holds it. */
  text?: { field: string; value: string };
  details?: object[];
  /** Fields of the first call. */
  firstCall?: object;
}

type ChatReply = Extract<ChatMessage, { role: "assistant" }>;

/** Checks the reasoning that a request sends back, and returns a function that formats the next answer's. */
export function checkReasoning(
  body: ChatBody,
  host: ModelHost,
  account: ProviderAccount,
): (answer: ScriptedAnswer) => CarriedReasoning {
  if (host === "deepseek" && deepSeekThinks(body)) {
    for (const { tool_calls, reasoning_content } of body.messages.filter((message) => message.role === "assistant"))
      rejectUnless(
        !tool_calls || typeof reasoning_content === "string",
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
      );
    return ({ reasoning }) => ({ text: { field: "reasoning_content", value: reasoning } });
  }
  if (host === "google") {
    checkSignedCalls(body, account, ({ tool_calls }) => tool_calls?.[0]?.extra_content?.google?.thought_signature);
    return ({ id }) => ({ firstCall: { extra_content: { google: { thought_signature: account.sign(id) } } } });
  }
  if (host === "openrouter" && body.model.startsWith("google/gemini-")) {
    checkSignedCalls(body, account, ({ reasoning_details }) => reasoning_details?.find(({ data }) => data)?.data);
    return (answer) => ({ text: { field: "reasoning", value: answer.reasoning }, details: detailsOf(answer, account) });
  }
  return () => ({});
}

function deepSeekThinks({ model, thinking }: ChatBody): boolean {
  return thinking ? thinking.type === "enabled" : model !== "deepseek-chat";
}

function checkSignedCalls(
  { model, messages }: ChatBody,
  account: ProviderAccount,
  signatureOf: (message: ChatReply) => string | undefined,
): void {
  const lastUserAt = messages.findLastIndex(({ role }) => role === "user");
  for (const [at, message] of messages.entries()) {
    if (message.role !== "assistant") continue;
    checkSignature(signatureOf(message), account);
    const [call] = message.tool_calls ?? [];
    if (call && at > lastUserAt && needsSignatures(model)) requireSignature(call.function.name, signatureOf(message));
  }
}

function detailsOf({ id, reasoning, calls }: ScriptedAnswer, account: ProviderAccount): object[] {
  return [
    ...(reasoning ? [{ type: "reasoning.text", text: reasoning }] : []),
    { type: "reasoning.encrypted", id: calls[0] && `call_${calls[0].id}`, data: account.sign(id) },
  ].map((detail, index) => ({ ...detail, format: "google-gemini-v1", index }));
}
