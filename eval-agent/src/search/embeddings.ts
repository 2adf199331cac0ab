import { readFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { digestOf } from "../digest.ts";
import type { AgentSettings } from "../settings.ts";
import { writeState } from "../state.ts";
import { orNothing } from "../workspace/files.ts";

/** Texts in one request, and characters of each. Both are kept low enough for a small local server. */
const BATCH = 32;
const MAX_CHARACTERS = 2000;

/** Returns a function from a query and texts to each text's cosine with the query. Every vector is cached on disk. */
export function embedderOf(
  settings: AgentSettings,
  signal: AbortSignal,
): (query: string, texts: string[]) => Promise<number[]> {
  const { embeddingsUrl: baseURL = "", embeddingsModel: model, stateDir } = settings;
  const client = new OpenAI({ baseURL, apiKey: keyFor(baseURL), maxRetries: 1, timeout: 60_000 });
  const fileOf = (text: string): string => join(stateDir, "embeddings", digestOf(baseURL, model, text));
  const vectors = new Map<string, Float32Array>();

  async function load(texts: string[]): Promise<void> {
    const missing = [...new Set(texts)].filter((text) => {
      const bytes = vectors.has(text) ? undefined : orNothing(() => readFileSync(fileOf(text)));
      if (bytes) vectors.set(text, new Float32Array(new Uint8Array(bytes).buffer));
      return !vectors.has(text);
    });
    for (let start = 0; start < missing.length; start += BATCH) {
      const batch = missing.slice(start, start + BATCH);
      const input = batch.map((text) => Buffer.from(text.slice(0, MAX_CHARACTERS)).toString());
      const { data } = await client.embeddings.create(
        { model, input, encoding_format: "float" },
        { signal: AbortSignal.any([signal]) },
      );
      if (data.length !== batch.length) throw new Error(`${batch.length} texts got ${data.length} vectors.`);
      for (const [at, { index = at, embedding }] of data.entries()) {
        const length = Math.hypot(...embedding) || 1;
        const vector = Float32Array.from(embedding, (value) => value / length);
        vectors.set(batch[index] as string, vector);
        writeState(fileOf(batch[index] as string), new Uint8Array(vector.buffer));
      }
    }
  }

  return async (query, texts) => {
    await load([...texts, query]);
    const asked = vectors.get(query) as Float32Array;
    return texts.map((text) =>
      (vectors.get(text) as Float32Array).reduce((sum, value, at) => sum + value * (asked[at] ?? 0), 0),
    );
  };
}

/** The model's key goes only to the model's own server. */
function keyFor(url: string): string {
  const { EVAL_AGENT_EMBEDDINGS_KEY, OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
  const isSameServer = new URL(url).origin === new URL(OPENAI_BASE_URL || "https://api.openai.com").origin;
  return EVAL_AGENT_EMBEDDINGS_KEY || (isSameServer && OPENAI_API_KEY) || "none";
}
