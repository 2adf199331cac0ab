/**
 * How often eval-agent's tool search has a right tool among its first five, with a real embedding model run locally.
 *
 *   npm run bench:tool-search -- CATALOGUE.json...
 *
 * A catalogue is { "tools": [{ "name", "description" }], "queries": [{ "query", "gold": [name] }] }.
 */
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { searchIn } from "../eval-agent/src/search/search.ts";
import { type ChosenSettings, withDefaults } from "../eval-agent/src/settings.ts";
import type { AgentEvent } from "../eval-agent/src/turn.ts";
import { installed } from "./outside.ts";
import { holdTo } from "./targets.ts";

const MODEL = "Xenova/all-MiniLM-L6-v2";

const catalogueSchema = z.object({
  tools: z.array(z.object({ name: z.string(), description: z.string() })),
  queries: z.array(z.object({ query: z.string(), gold: z.array(z.string()) })),
});

async function recall({ tools, queries }: z.infer<typeof catalogueSchema>, choices: ChosenSettings): Promise<number> {
  const emit = (event: AgentEvent): never => {
    throw new Error(JSON.stringify(event));
  };
  const entries = tools.map(({ name, description }) => ({ name, text: description }));
  const search = searchIn(entries, { settings: withDefaults(choices), signal: new AbortController().signal, emit });
  let found = 0;
  for (const { query, gold } of queries) {
    const firstFive = (await search(query)).slice(0, 5).map(({ name }) => name);
    found += gold.filter((name) => firstFive.includes(name)).length / gold.length;
  }
  return found / queries.length;
}

const files = process.argv.slice(2);
if (files.length === 0) throw new Error("Give the path of a catalogue.");
const modules = await installed("@huggingface/transformers@4.3.2");
const { pipeline } = createRequire(`${modules}/`)("@huggingface/transformers");
const embed = await pipeline("feature-extraction", MODEL, { dtype: "fp32", session_options: { intraOpNumThreads: 1 } });

const server = createServer(async (request, response) => {
  const { input } = (await json(request)) as { input: string[] };
  const data = [];
  for (const [index, text] of input.entries())
    data.push({ index, embedding: [...(await embed(text, { pooling: "mean" })).data] });
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ data }));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const stateDir = mkdtempSync(join(tmpdir(), "benchgate-tool-search-"));
const embeddings = {
  embeddingsUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
  embeddingsModel: MODEL,
  stateDir,
};

try {
  for (const file of files) {
    const catalogue = catalogueSchema.parse(JSON.parse(readFileSync(file, "utf8")));
    const keywords = (await recall(catalogue, {})).toFixed(3);
    console.log(
      `${basename(file)}: ${catalogue.tools.length} tools, ${catalogue.queries.length} queries; keywords alone reach ${keywords}`,
    );
    holdTo(`recall@5 with ${MODEL}`, await recall(catalogue, embeddings), { atLeast: 0.8 });
  }
} finally {
  server.close().closeAllConnections();
  rmSync(stateDir, { recursive: true });
}
