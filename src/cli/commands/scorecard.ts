import { createReadStream, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { LiveExperiment, LiveVariant } from "../../domain/live-experiment.ts";
import { liveText, liveWarnings } from "../../report/commands/live-experiment.ts";
import { type EventFile, readEvents } from "../../results/live-events.ts";
import { scoreLive } from "../../stats/live-experiment.ts";
import { InputError, messageOf } from "../../util/errors.ts";

interface Options {
  control: string;
  experiment?: string;
  split?: Map<string, number>;
  json?: boolean;
}

export function register(program: Command): void {
  program
    .command("scorecard")
    .description("compare the variants of a live experiment, from its event files")
    .argument("<events...>", "JSON Lines files, or folders of .jsonl files")
    .option("--control <name>", "the variant that the others are compared with", "control")
    .option("--experiment <name>", "which experiment, if the files hold several")
    .option("--split <shares>", "the intended shares, such as control=25,short=25 (default: as the events say)", split)
    .option("--json", "print one JSON object")
    .action(scorecard);
}

async function scorecard(paths: string[], options: Options): Promise<void> {
  const read = await readEvents(eventFiles(paths), options.experiment);
  const variants = options.split ? withSplit(read, options.split) : read.variants;
  if (!variants.some(({ name }) => name === options.control))
    throw new InputError(`No variant is named "${options.control}". Choose with --control from ${namesOf(variants)}.`);
  if (variants.length < 2)
    throw new InputError(`All the events are of ${namesOf(variants)}, so there is nothing to compare.`);
  const result = scoreLive({ ...read, variants }, options.control);
  console.log(options.json ? JSON.stringify({ ...result, warnings: liveWarnings(result) }) : liveText(result));
}

/** A file that is named twice is read once. */
function eventFiles(paths: string[]): EventFile[] {
  const names = paths.flatMap((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) throw new InputError(`${path} does not exist.`);
    if (!stats.isDirectory()) return path;
    const inside = readdirSync(path, { recursive: true, encoding: "utf8" }).filter((name) =>
      /\.(jsonl|ndjson)$/i.test(name),
    );
    if (inside.length === 0) throw new InputError(`${path} holds no .jsonl file.`);
    return inside.sort().map((name) => join(path, name));
  });
  return [...new Map(names.map((name) => [resolve(name), { name, open: () => bytesOf(name) }])).values()];
}

async function* bytesOf(file: string): AsyncGenerator<Uint8Array> {
  try {
    yield* createReadStream(file);
  } catch (error) {
    throw new InputError(`${file} cannot be read: ${messageOf(error)}`);
  }
}

function split(text: string): Map<string, number> {
  const shares = text.split(",").map((part): [string, number] => {
    const [, name, share] = /^\s*(\S.*?)\s*=\s*([\d.]+)%?\s*$/.exec(part) ?? [];
    if (!name || !(Number(share) > 0)) throw new InvalidArgumentError("Write it as control=25,short=25.");
    return [name, Number(share)];
  });
  return new Map(shares);
}

/** A variant of the split that has no events is kept, since that is the worst mismatch of all. */
function withSplit({ variants }: LiveExperiment, shares: Map<string, number>): LiveVariant[] {
  const missing = variants.filter(({ name }) => !shares.has(name));
  if (missing.length > 0) throw new InputError(`--split gives no share for ${namesOf(missing)}.`);
  return [...shares].map(([name, share]) => ({
    users: [],
    ...variants.find((variant) => variant.name === name),
    name,
    share,
  }));
}

function namesOf(variants: LiveVariant[]): string {
  return variants.map(({ name }) => JSON.stringify(name)).join(", ");
}
