/** Finds the files of results under a path, and gives each to the reader of its format. */
import type { Dirent } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, join, parse, resolve } from "node:path";
import { messageOf } from "../util/errors.ts";
import { NOT_UTF8 } from "../util/text.ts";
import { readCsv } from "./csv.ts";
import { readInspectArchive } from "./inspect-archive.ts";
import { readJsonArray, readJsonLines, readJsonObject } from "./json.ts";
import { refuse, type TrialSink, textOf } from "./source.ts";

/** Hidden folders hold caches, such as Harbor's copies of the trials that a job grades again. */
const NO_RESULTS = /^(\.|node_modules$)/;

/** `read` holds the files that were read already. One that counted twice would look like more evidence. */
export async function readPath(path: string, read: Set<string>, take: TrialSink): Promise<void> {
  const isFolder = await reading(path, async () => (await stat(path)).isDirectory());
  await (isFolder ? readFolder(path, ".", [basename(resolve(path))], read, take) : readFile(path, read, take));
}

/** A trial answers to each folder above it: by that folder's name, its path from `root` and its path as a whole. */
async function readFolder(
  root: string,
  below: string,
  names: string[],
  read: Set<string>,
  take: TrialSink,
): Promise<void> {
  const folder = join(root, below);
  const entries = await reading(folder, () => readdir(folder, { withFileTypes: true }));
  entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  let isTrial = false;
  if (entries.some((entry) => entry.name === "result.json" && !entry.isDirectory()))
    await readFile(join(folder, "result.json"), read, (trial, aliases) => {
      isTrial = true;
      take(trial, [...aliases, ...names]);
    });
  // The agent could write to the rest of a trial's folder, even in one that never finished.
  if (isTrial || isHarborTrial(entries)) return;
  for (const entry of entries) {
    const { name } = entry;
    const own = [...names, name, join(below, name), join(folder, name)];
    if (entry.isDirectory()) {
      if (!NO_RESULTS.test(name)) await readFolder(root, join(below, name), own, read, take);
    } else if (/\.(eval|json)$/.test(name) && name !== "result.json")
      await readFile(join(folder, name), read, (trial, aliases) => take(trial, [...aliases, ...own, parse(name).name]));
  }
}

function isHarborTrial(entries: Dirent[]): boolean {
  const has = (name: string): boolean => entries.some((entry) => entry.name === name);
  const isStarted = has("config.json") && (has("agent") || has("steps"));
  return isStarted || has("trial.log") || entries.some((entry) => entry.isDirectory() && entry.name === "verifier");
}

function readFile(file: string, read: Set<string>, take: TrialSink): Promise<void> {
  return reading(file, async () => {
    if (!(await stat(file)).isFile()) refuse(file, "is not a regular file; save it to one first");
    const real = await realpath(file);
    if (read.has(real)) refuse(file, "is given twice; name it once");
    read.add(real);
    const extension = parse(file).ext.toLowerCase();
    if (extension === ".eval") return readInspectArchive(file, take);
    if (/^\.(xlsx?|ods)$/.test(extension)) refuse(file, "is a spreadsheet; save it as CSV in UTF-8");
    let start = "";
    for await (start of textOf(file)) break;
    const opening = start.trimStart()[0];
    if (opening === undefined) return;
    if (extension === ".csv" || (opening !== "{" && opening !== "[")) return readCsv(file, start, take);
    const isLines = /^\.(jsonl|ndjson)$/.test(extension) || /^\s*\{.*\}\s*\n\s*\{/.test(start.slice(0, 1 << 14));
    if (opening === "[") return readJsonArray(file, take);
    return isLines ? readJsonLines(file, take) : readJsonObject(file, take);
  });
}

async function reading<Value>(path: string, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ERR_ENCODING_INVALID_ENCODED_DATA") refuse(path, NOT_UTF8);
    if (code === "ENOENT") refuse(path, "no such file or folder");
    throw code ? refuse(path, `cannot be read: ${messageOf(error)}`) : error;
  }
}
