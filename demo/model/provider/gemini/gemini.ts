/** Gemini's generateContent: checks a request, turns it into a conversation, and formats the answer. */
import { z } from "zod";
import type { ProviderAccount } from "../account.ts";
import type { IssuedCall, JsonSchema, OfferedTool, ScriptedAnswer, ScriptedMessage } from "../conversation.ts";
import { MINUTE } from "../prompt-cache.ts";
import {
  checkPairedCalls,
  checkUnique,
  ignored,
  ProviderError,
  type ProviderProtocol,
  parseBody,
  rejectUnless,
  textOf,
  type Vendor,
} from "../protocol.ts";
import { checkSignature, needsSignatures, requireSignature } from "./signatures.ts";

const PATH = /\/models\/([^/:]+):(generateContent|streamGenerateContent)$/;

/** Google promises no lifetime for its implicit cache, so this is an assumption. */
const KEEP_MS = 5 * MINUTE;

const STATUSES: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

const vendor: Vendor = {
  keyOf: ({ headers, url }) => String(headers["x-goog-api-key"] ?? url.searchParams.get("key")),
  wrongKey: new ProviderError("API key not valid. Please pass a valid API key.", 400, "API_KEY_INVALID"),
  errorBody: ({ status, message, code }) => ({
    error: { code: status, message, status: STATUSES[status] ?? "INTERNAL", details: code && [{ reason: code }] },
  }),
};

const record = z.record(z.string(), z.unknown());
const partSchema = z.strictObject({
  ...ignored("inlineData fileData"),
  text: z.string().optional(),
  thought: z.boolean().optional(),
  thoughtSignature: z.string().optional(),
  functionCall: z.object({ id: z.string().optional(), name: z.string(), args: record.default({}) }).optional(),
  functionResponse: z.object({ id: z.string().optional(), name: z.string(), response: record }).optional(),
});
const contentSchema = z.object({ role: z.enum(["user", "model"]).default("user"), parts: z.array(partSchema).min(1) });
type GeminiContent = z.infer<typeof contentSchema>;

const declarationSchema = z.strictObject({
  ...ignored("description behavior response responseJsonSchema"),
  name: z.string().regex(/^[A-Za-z_][\w.:-]{0,127}$/),
  parameters: record
    .refine(
      (schema) => !/"(additionalProperties|\$schema|\$ref|const)":/.test(JSON.stringify(schema)),
      "takes only a subset of OpenAPI; use parametersJsonSchema",
    )
    .optional(),
  parametersJsonSchema: record.optional(),
});

const thinkingSchema = z
  .looseObject({
    includeThoughts: z.boolean().optional(),
    thinkingLevel: z.string().optional(),
    thinkingBudget: z.int().optional(),
  })
  .refine(
    (config) => !config.thinkingLevel || config.thinkingBudget === undefined,
    "set a level or a budget, not both",
  );

const requestSchema = z.strictObject({
  ...ignored("model safetySettings serviceTier store"),
  contents: z.array(contentSchema).min(1),
  systemInstruction: z.object({ parts: z.array(partSchema) }).optional(),
  tools: z.array(z.looseObject({ functionDeclarations: z.array(declarationSchema).default([]) })).default([]),
  toolConfig: z
    .looseObject({ functionCallingConfig: z.looseObject({ mode: z.string().optional() }).optional() })
    .optional(),
  generationConfig: z
    .looseObject({ thinkingConfig: thinkingSchema.optional(), maxOutputTokens: z.int().positive().optional() })
    .optional(),
});

export const gemini: ProviderProtocol = {
  vendor,
  path: PATH,
  accept({ url, body: request }, account) {
    const [, model = "", method] = PATH.exec(url.pathname) ?? [];
    const body = parseBody(requestSchema, request);
    const declarations = body.tools.flatMap((tool) => tool.functionDeclarations);
    const system: ScriptedMessage[] = body.systemInstruction
      ? [{ role: "system", text: textOf(body.systemInstruction.parts) }]
      : [];
    const messages = [...system, ...messagesOf(body.contents)];
    const thinking = body.generationConfig?.thinkingConfig;
    const isOld = !needsSignatures(model);
    const names = declarations.map(({ name }) => name);
    checkUnique(names, "Function names");
    checkPairedCalls(messages);
    rejectUnless(!isOld || !thinking?.thinkingLevel, `${model} takes a thinkingBudget, not a thinkingLevel.`);
    for (const part of body.contents.flatMap(({ parts }) => parts)) checkSignature(part.thoughtSignature, account);
    if (!isOld) checkSignedCalls(body.contents);

    const respond = (answer: ScriptedAnswer): object => responseOf(answer, account, thinking?.includeThoughts === true);
    const streams = method === "streamGenerateContent";
    return {
      conversation: {
        model,
        tools: body.toolConfig?.functionCallingConfig?.mode === "NONE" ? [] : declarations.map(toolOf),
        messages,
        effort: thinking?.thinkingLevel?.toLowerCase(),
      },
      blocks: [...declarations.map((declaration) => JSON.stringify(declaration)), ...messages.map(promptText)].map(
        (text) => ({ text }),
      ),
      cache: { scope: model, minimum: isOld ? 2048 : 4096, keepMs: KEEP_MS, step: 1 },
      maxOutput: body.generationConfig?.maxOutputTokens,
      stream: streams && url.searchParams.get("alt") === "sse",
      toJson: (answer) => (streams ? [respond(answer)] : respond(answer)),
      toEvents: (answer) => [{ data: respond(answer) }],
    };
  },
};

function checkSignedCalls(contents: GeminiContent[]): void {
  const lastUserAt = contents.findLastIndex(
    ({ role, parts }) => role === "user" && !parts.some((part) => part.functionResponse),
  );
  for (const { parts } of contents.slice(lastUserAt + 1)) {
    const call = parts.find((part) => part.functionCall);
    if (call?.functionCall) requireSignature(call.functionCall.name, call.thoughtSignature);
  }
}

function toolOf({ name, parameters = {}, parametersJsonSchema }: z.infer<typeof declarationSchema>): OfferedTool {
  const lowered = JSON.stringify(parameters).replace(/"type":"[A-Z]+"/g, (type) => type.toLowerCase());
  return { name, parameters: (parametersJsonSchema ?? JSON.parse(lowered)) as JsonSchema };
}

/** Ids are optional, so a response without one belongs to the first unanswered call of its name. */
function messagesOf(contents: GeminiContent[]): ScriptedMessage[] {
  let open: IssuedCall[] = [];
  return contents.flatMap(({ role, parts }, turn): ScriptedMessage[] => {
    const text = textOf(parts.filter((part) => !part.thought));
    if (role === "model") {
      open = parts.flatMap(({ functionCall: call }, at) =>
        call ? [{ id: call.id ?? `${turn}.${at}`, name: call.name, input: call.args }] : [],
      );
      return [{ role: "assistant", text, calls: open }];
    }
    const responses = parts.flatMap((part) => part.functionResponse ?? []);
    rejectUnless(
      responses.length === open.length,
      "The number of function responses must equal that of the calls before them.",
    );
    const results = responses.map(({ id, name, response }): ScriptedMessage => {
      const call = open.find((call) => call.id === id) ?? open.find((call) => call.name === name);
      open = open.filter((other) => other !== call);
      const { error, output = error ?? response } = response;
      return {
        role: "tool",
        text: typeof output === "string" ? output : JSON.stringify(output),
        callId: call?.id ?? name,
        failed: error !== undefined,
      };
    });
    return text ? [...results, { role: "user", text }] : results;
  });
}

function promptText(message: ScriptedMessage): string {
  const calls =
    message.role === "assistant" ? message.calls.map(({ name, input }) => `${name}\n${JSON.stringify(input)}`) : [];
  return [message.role, message.text, ...calls].join("\n");
}

/** The signature goes on the first call, or with no call on the text. */
function responseOf(answer: ScriptedAnswer, account: ProviderAccount, showsThoughts: boolean): object {
  const { id, model, text, reasoning, calls, usage } = answer;
  const thoughtSignature = account.sign(id);
  const parts = [
    ...(showsThoughts && reasoning ? [{ text: reasoning, thought: true }] : []),
    ...(calls.length === 0 ? [{ text, thoughtSignature }] : []),
    ...(calls.length > 0 && text ? [{ text }] : []),
    ...calls.map(({ id, name, input }, at) => ({
      functionCall: { id, name, args: input },
      thoughtSignature: at === 0 ? thoughtSignature : undefined,
    })),
  ];
  return {
    responseId: id,
    modelVersion: model,
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount: usage.input,
      cachedContentTokenCount: usage.cacheRead || undefined,
      candidatesTokenCount: usage.output - usage.reasoning,
      thoughtsTokenCount: usage.reasoning || undefined,
      totalTokenCount: usage.input + usage.output,
    },
  };
}
