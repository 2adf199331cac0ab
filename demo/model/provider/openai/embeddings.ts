/** OpenAI embeddings. A vector is a hashed bag of words: texts that share words are close, and meaning plays no part. */
import { z } from "zod";
import { digestOf } from "../../../../src/util/digest.ts";
import { type ProviderProtocol, parseBody, rejectUnless } from "../protocol.ts";
import { tokensOf } from "../tokens.ts";
import { openai } from "./openai.ts";

const MAX_INPUT_TOKENS = 8192;

const requestSchema = z.strictObject({
  model: z.string().min(1),
  input: z.union([z.string().min(1), z.array(z.string().min(1)).min(1).max(2048)]),
  dimensions: z.int().min(1).max(3072).default(256),
  encoding_format: z.enum(["float", "base64"]).default("float"),
  user: z.string().optional(),
});

export const embeddings: ProviderProtocol = {
  vendor: openai,
  path: /\/embeddings$/,
  accept(request) {
    const { model, input, dimensions, encoding_format } = parseBody(requestSchema, request.body);
    const texts = [input].flat();
    for (const text of texts)
      rejectUnless(tokensOf(text) <= MAX_INPUT_TOKENS, `An input is over ${MAX_INPUT_TOKENS} tokens.`);
    const data = texts.map((text, index) => {
      const vector = vectorOf(text, dimensions);
      const embedding = encoding_format === "float" ? [...vector] : Buffer.from(vector.buffer).toString("base64");
      return { object: "embedding", index, embedding };
    });
    return {
      conversation: { model, tools: [], messages: [] },
      blocks: texts.map((text) => ({ text })),
      cache: { scope: model, minimum: 0, lookback: 0 },
      stream: false,
      skipsScript: true,
      toJson: ({ usage }) => ({
        object: "list",
        model,
        data,
        usage: { prompt_tokens: usage.input, total_tokens: usage.input },
      }),
      toEvents: () => [],
    };
  },
};

function vectorOf(text: string, dimensions: number): Float32Array {
  const vector = new Float32Array(dimensions);
  for (const word of text.toLowerCase().match(/[\p{L}\d]+/gu) ?? [text])
    vector[Number.parseInt(digestOf(word).slice(0, 8), 16) % dimensions] = 1;
  const length = Math.hypot(...vector);
  return vector.map((value) => value / length);
}
