/** Inspect AI's logs. A sample in one epoch is a trial, and the first scorer decides it. */
import { buffer } from "node:stream/consumers";
import { Decompress } from "fzstd";
import { type Entry, openPromise, type ZipFile } from "yauzl";
import { z } from "zod";
import { InputError, messageOf } from "../../domain/problem.ts";
import type { Outcome } from "../../domain/trial.ts";
import { refuse, shaped, type Take, totalOf } from "./source.ts";

const ZSTANDARD = 93;
const MAX_ENTRY = 256 << 20;
const PASSES = new Set(["c", "yes", "true"]);
const FAILS = new Set(["i", "p", "n", "no", "false"]);

const amount = z.number().nonnegative().nullish();
const evalSchema = z.object({ task: z.string(), model: z.string() });
const sampleSchema = z.object({
  id: z.union([z.string(), z.number()]),
  error: z.unknown().optional(),
  scores: z.record(z.string(), z.object({ value: z.unknown() })).nullish(),
  model_usage: z.record(z.string(), z.object({ total_tokens: amount, total_cost: amount })).nullish(),
  messages: z.array(z.object({ tool_calls: z.array(z.unknown()).nullish() })).nullish(),
  working_time: amount,
  total_time: amount,
});

/** Python writes numbers that JSON lacks. A match inside a transcript does no harm, as no transcript is kept. */
export function withoutNaN(json: string): string {
  return json.replace(/([:,[]\s{0,64})(?:NaN|-?Infinity)(?=\s{0,64}(?:[,}\]]|$))/g, "$1null");
}

export function takeInspectSample(file: string, header: unknown, value: unknown, take: Take): void {
  const { task, model } = shaped(file, "eval", evalSchema, header);
  const sample = shaped(file, "samples", sampleSchema, value);
  const usage = Object.values(sample.model_usage ?? {});
  const measures = {
    tokens: totalOf(usage.map((used) => used.total_tokens)),
    costUsd: totalOf(usage.map((used) => used.total_cost)),
    toolCalls: totalOf((sample.messages ?? []).map((message) => message.tool_calls?.length ?? 0)),
    durationS: sample.working_time ?? sample.total_time ?? undefined,
  };
  const [score] = Object.values(sample.scores ?? {});
  const outcome = sample.error || !score ? "error" : outcomeOf(score.value);
  if (!outcome) {
    const shown = JSON.stringify(score?.value)?.slice(0, 80);
    refuse(
      file,
      `sample ${sample.id} scored ${shown}, which is neither a pass nor a failure; score it C or I, or from 0 to 1`,
    );
  }
  take({ agent: model, task: `${task}/${sample.id}`, outcome, measures }, []);
}

function outcomeOf(score: unknown): Outcome | undefined {
  // A sample that a scorer left unscored holds NaN.
  if (score === null) return "error";
  if (typeof score === "object") return undefined;
  const word = String(score).toLowerCase();
  const value = Number.parseFloat(word);
  if (PASSES.has(word) || value === 1) return "passed";
  return FAILS.has(word) || (value >= 0 && value < 1) ? "failed" : undefined;
}

/** A `.eval` log: a zip file with an entry for each sample. */
export async function readInspectArchive(file: string, take: Take): Promise<void> {
  let zip: ZipFile | undefined;
  try {
    zip = await openPromise(file, { autoClose: false });
    // A sample that was retried is written again under its name, and the last one stands.
    const entries = new Map<string, Entry>();
    for await (const entry of zip.eachEntry()) entries.set(entry.fileName, entry);
    const start = entries.get("header.json") ?? entries.get("_journal/start.json");
    if (!start)
      refuse(file, "this zip file is no Inspect log; save a spreadsheet as CSV, and unpack any other archive");
    const header = shaped(file, "header", z.object({ eval: evalSchema }), await jsonOf(zip, start));
    for (const [name, entry] of entries)
      if (/^samples\/.+\.json$/.test(name)) takeInspectSample(file, header.eval, await jsonOf(zip, entry), take);
  } catch (error) {
    throw error instanceof InputError ? error : refuse(file, `cannot be read as an Inspect log: ${messageOf(error)}`);
  } finally {
    zip?.close();
  }
}

async function jsonOf(zip: ZipFile, entry: Entry): Promise<unknown> {
  if (entry.uncompressedSize > MAX_ENTRY) throw new Error(`${entry.fileName} is over the limit of 256 MB`);
  const zstandard = entry.compressionMethod === ZSTANDARD;
  const bytes = await buffer(await zip.openReadStreamPromise(entry, zstandard ? { decodeFileData: false } : {}));
  return JSON.parse(withoutNaN((zstandard ? unpacked(bytes, entry) : bytes).toString()));
}

function unpacked(bytes: Buffer, { uncompressedSize }: Entry): Buffer {
  const whole = Buffer.alloc(uncompressedSize);
  let filled = 0;
  new Decompress((chunk) => {
    whole.set(chunk, filled);
    filled += chunk.length;
  }).push(bytes, true);
  return whole;
}
