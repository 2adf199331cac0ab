import {
  type GenerateContentResponse,
  GoogleGenAI,
  type Part,
  type ThinkingConfig,
  ThinkingLevel,
} from "@google/genai/web";
import { argumentsOf, type Message } from "../conversation.ts";
import type { Effort } from "../settings.ts";
import {
  BrokenReply,
  catchBrokenStream,
  type ModelChoice,
  type ModelConnection,
  type ModelReply,
  mergeSameRole,
} from "./model.ts";
import { THINKING_BUDGETS } from "./profiles.ts";

/** Google's placeholder for the signature of a call that this model did not make after this prompt. */
const UNSIGNED = "skip_thought_signature_validator";
/** Marks an id that was made here, since Gemini need not give one. Such an id is never sent. */
const LOCAL_ID = "local_";
const LEVELS: Partial<Record<Effort, ThinkingLevel>> = {
  none: ThinkingLevel.MINIMAL,
  minimal: ThinkingLevel.MINIMAL,
  low: ThinkingLevel.LOW,
  medium: ThinkingLevel.MEDIUM,
};

/** Gemini caches a repeated prefix by itself. The SDK's web build is used because it leaves out Google Cloud's log-in. */
export function connect(choice: ModelChoice): ModelConnection {
  const { GEMINI_API_KEY, GOOGLE_API_KEY, GOOGLE_GEMINI_BASE_URL } = process.env;
  const client = new GoogleGenAI({
    apiKey: GEMINI_API_KEY || GOOGLE_API_KEY,
    httpOptions: { baseUrl: GOOGLE_GEMINI_BASE_URL || undefined, apiVersion: "v1beta", retryOptions: { attempts: 3 } },
  });
  return {
    async respond({ system, tools, messages }, { signal, onText }) {
      const functionDeclarations = tools.map(({ parameters, ...tool }) => ({
        ...tool,
        parametersJsonSchema: parameters,
      }));
      const stream = await client.models.generateContentStream({
        model: choice.name,
        contents: mergeSameRole(
          messages.map((message) => ({
            role: message.role === "assistant" ? "model" : "user",
            parts: toParts(message),
          })),
        ),
        config: {
          systemInstruction: system,
          ...(tools.length > 0 && { tools: [{ functionDeclarations }] }),
          thinkingConfig: thinkingOf(choice),
          abortSignal: signal,
        },
      });
      return collect(catchBrokenStream(stream), onText, `${LOCAL_ID}${messages.length}`);
    },
  };
}

function thinkingOf({ effort, profile }: ModelChoice): ThinkingConfig | undefined {
  if (!effort) return undefined;
  if (profile.reasoning === "budget") return { thinkingBudget: THINKING_BUDGETS[effort] };
  return { thinkingLevel: LEVELS[effort] ?? ThinkingLevel.HIGH };
}

function toParts(message: Message): Part[] {
  const sent = (id: string): string | undefined => (id.startsWith(LOCAL_ID) ? undefined : id);
  if (message.role === "user") return [{ text: message.text }];
  if (message.role === "tool") {
    const { call, text, failed } = message;
    return [
      {
        functionResponse: { id: sent(call.id), name: call.name, response: failed ? { error: text } : { output: text } },
      },
    ];
  }
  if (message.native) return message.native as Part[];
  return [
    ...(message.text ? [{ text: message.text }] : []),
    ...message.calls.map((call) => ({
      functionCall: { id: sent(call.id), name: call.name, args: argumentsOf(call) },
      thoughtSignature: UNSIGNED,
    })),
  ];
}

async function collect(
  stream: AsyncIterable<GenerateContentResponse>,
  onText: (text: string) => void,
  idPrefix: string,
): Promise<ModelReply> {
  const parts: Part[] = [];
  let text = "";
  let finish: string | undefined;
  let usage: GenerateContentResponse["usageMetadata"];
  for await (const chunk of stream) {
    usage = chunk.usageMetadata ?? usage;
    finish = chunk.candidates?.[0]?.finishReason ?? chunk.promptFeedback?.blockReason ?? finish;
    for (const part of chunk.candidates?.[0]?.content?.parts ?? []) {
      if (part.text !== "" || part.thoughtSignature) parts.push(part);
      if (!part.text || part.thought) continue;
      text += part.text;
      onText(part.text);
    }
  }
  const calls = parts
    .flatMap(({ functionCall }) => functionCall ?? [])
    .map(({ id, name = "", args = {} }, at) => ({
      id: id ?? `${idPrefix}_${at}`,
      name,
      arguments: JSON.stringify(args),
    }));
  return {
    message: { role: "assistant", text, calls, native: parts },
    usage: {
      input: usage?.promptTokenCount ?? 0,
      cached: usage?.cachedContentTokenCount ?? 0,
      output: (usage?.candidatesTokenCount ?? 0) + (usage?.thoughtsTokenCount ?? 0),
    },
    stop: stopOf(finish),
  };
}

function stopOf(finish: string | undefined): ModelReply["stop"] {
  if (!finish || /MALFORMED|UNEXPECTED|OTHER/.test(finish)) throw new BrokenReply(finish);
  if (finish === "MAX_TOKENS") return "output-limit";
  return /SAFETY|RECITATION|BLOCKLIST|PROHIBITED|SPII|LANGUAGE/.test(finish) ? "refused" : "complete";
}
