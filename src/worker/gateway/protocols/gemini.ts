/** The Gemini API, which reads each field under both its camel-case and its snake-case name. */
import { countOf, isObject, type Json, listOf, objectOf, objectsOf, stringOf } from "../json.ts";
import { type ConversationPart, keysSet, type Protocol, type TokenUsage } from "./protocol.ts";

const LOCAL_TOOLS = ["function_declarations", "computer_use"];
const SYSTEM = ["systemInstruction", "system_instruction"];

export const gemini: Protocol = {
  endpoint: "gemini",
  path: (model, stream) => `/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
  work: "generates",
  prompt(body) {
    const config = objectOf(body.generationConfig ?? body.generation_config);
    return {
      parts: [
        ...SYSTEM.flatMap((key) => listOf(body[key]).flatMap(partsOf)).map(
          (part): ConversationPart => ({ ...part, role: "system" }),
        ),
        ...listOf(body.contents).flatMap(partsOf),
      ],
      maxOutput: countOf(Number(config.maxOutputTokens ?? config.max_output_tokens)),
      choices: countOf(Number(config.candidateCount ?? config.candidate_count)),
    };
  },
  // Calls and results are paired by name and order; their ids are often the agent's own random ones.
  hiddenFromModel: /^contents\.\d+\.parts\.\d+\.function(Call|Response)\.id$/,
  providerTools: (body) =>
    [...keysSet(body, ["cachedContent", "cached_content"]), ...objectsOf(body.tools).flatMap(Object.keys)]
      .map((name) => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`))
      .filter((name) => !LOCAL_TOOLS.includes(name)),
  providerBody: ({ model: _model, ...body }) => body,
  answer(reply) {
    const parts = objectsOf(reply.candidates).flatMap((candidate) => objectsOf(objectOf(candidate.content).parts));
    const textOf = (thought: boolean): string =>
      parts.map((part) => (Boolean(part.thought) === thought ? stringOf(part.text) : "")).join("");
    return {
      version: stringOf(reply.modelVersion),
      usage: isObject(reply.usageMetadata) ? usageOf(reply.usageMetadata) : undefined,
      text: textOf(false),
      reasoning: textOf(true),
      toolCalls: parts
        .flatMap((part) => objectsOf(part.functionCall))
        .map((call) => ({ id: stringOf(call.id), name: stringOf(call.name), input: objectOf(call.args) })),
    };
  },
  question: (system, text, maxOutputTokens) => ({
    systemInstruction: { parts: [{ text: system }] },
    contents: [{ role: "user", parts: [{ text }] }],
    generationConfig: { maxOutputTokens },
  }),
  withUserMessage: (body, text) => ({
    ...body,
    contents: [...listOf(body.contents), { role: "user", parts: [{ text }] }],
  }),
  streaming: {
    fold,
    unfold: (reply) => [{ data: JSON.stringify(reply) }],
    isLast: () => false,
    isWhole: (reply) =>
      Boolean(objectOf(reply.promptFeedback).blockReason) ||
      objectsOf(reply.candidates).some((candidate) => candidate.finishReason),
  },
};

export const geminiTokens: Protocol = {
  ...gemini,
  path: (model) => `/models/${model}:countTokens`,
  work: "counts",
  providerTools: (body) => [body, ...objectsOf(body.generateContentRequest)].flatMap(gemini.providerTools),
  streaming: undefined,
};

export function geminiEmbeddings(method: string): Protocol {
  return {
    ...gemini,
    endpoint: "embeddings",
    path: (model) => `/models/${model}:${method}`,
    work: "reads",
    prompt: (value) => ({ parts: [{ role: "user", value }], maxOutput: 0, choices: 0 }),
    question: (_system, text) => ({ content: { parts: [{ text }] } }),
    withUserMessage: (body) => body,
    streaming: undefined,
  };
}

function partsOf(message: unknown): ConversationPart[] {
  if (!isObject(message) || listOf(message.parts).length === 0) return [{ role: "user", value: message }];
  return listOf(message.parts).map((part) => {
    const value = { content: part };
    const result = objectOf(part).functionResponse;
    if (isObject(result)) return { role: "tool", value, callId: stringOf(result.id) };
    return { role: message.role === "model" ? "assistant" : "user", value };
  });
}

/** Gemini counts thoughts, and the results of its own tools, apart from the rest. */
function usageOf(usage: Json): TokenUsage {
  const reasoning = countOf(usage.thoughtsTokenCount);
  return {
    input: countOf(usage.promptTokenCount) + countOf(usage.toolUsePromptTokenCount),
    cached: countOf(usage.cachedContentTokenCount),
    written: 0,
    output: countOf(usage.candidatesTokenCount) + reasoning,
    reasoning,
  };
}

function fold(reply: Json, { candidates, ...rest }: Json): number {
  const wholes = objectsOf(reply.candidates);
  Object.assign(reply, rest, candidates ? { candidates: wholes } : {});
  let generated = 0;
  for (const { content, ...candidate } of objectsOf(candidates)) {
    const index = Math.min(countOf(candidate.index), wholes.length);
    const parts = objectsOf(objectOf(wholes[index]?.content).parts);
    for (const part of objectsOf(objectOf(content).parts)) generated += append(parts, part);
    wholes[index] = { ...wholes[index], ...candidate, content: { role: "model", parts } };
  }
  return generated;
}

/** A part with a thought signature must reach the next request as it came, so it is never joined to another. */
function append(parts: Json[], part: Json): number {
  const last = parts.at(-1);
  const isPlain = ({ text, thoughtSignature }: Json): boolean => typeof text === "string" && !thoughtSignature;
  if (last && isPlain(last) && isPlain(part) && last.thought === part.thought) last.text = `${last.text}${part.text}`;
  else parts.push({ ...part });
  return typeof part.text === "string" ? part.text.length : JSON.stringify(part).length;
}
