/** Reads recorded trials from trials files and from other tools' results. */
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, join, parse, resolve } from "node:path";
import { InputError, messageOf } from "../../domain/problem.ts";
import type { RecordedTrial } from "../../domain/trial.ts";
import { readCsv } from "./csv.ts";
import { readInspectArchive } from "./inspect.ts";
import { readJsonDocument, readJsonLines } from "./json.ts";
import { refuse, type Take, textOf } from "./source.ts";

/** A folder of jobs, a job, a trial. */
const MAX_DEPTH = 3;
const MAX_LISTED = 30;

/**
 * The trials of each named agent, with `agent` set to that name. A name is an agent's, or else a model's, a prompt's,
 * a file's or a job folder's. Other trials are checked and dropped.
 */
export async function readTrials(
  paths: readonly string[],
  names: readonly string[],
): Promise<Map<string, RecordedTrial[]>> {
  const choices = [...new Set(names)].map((name): Choice => ({ name, byAgent: [], byAlias: [] }));
  const agents = new Set<string>();
  const tasks = new Map<string, string>();
  const read = new Set<string>();
  for (const path of paths) {
    const own = [path, basename(resolve(path)), parse(path).name];
    let count = 0;
    await readPath(path, read, (trial, aliases) => {
      count++;
      if (agents.size <= MAX_LISTED) agents.add(trial.agent);
      for (const { name, byAgent, byAlias } of choices) {
        if (trial.agent === name) byAgent.push(trial);
        else if (aliases.includes(name) || own.includes(name)) byAlias.push(trial);
        else continue;
        // Shared strings keep a million trials small.
        if (!tasks.has(trial.task)) tasks.set(trial.task, trial.task);
        trial.task = tasks.get(trial.task) ?? trial.task;
      }
    });
    if (count === 0)
      refuse(path, "holds no trials; give a trials file, a Harbor job folder, an Inspect log or promptfoo's output");
  }
  return chosenFrom(choices, [...agents]);
}

interface Choice {
  name: string;
  byAgent: RecordedTrial[];
  byAlias: RecordedTrial[];
}

function chosenFrom(choices: readonly Choice[], agents: readonly string[]): Map<string, RecordedTrial[]> {
  const chosen = new Map(choices.map(({ name, byAgent, byAlias }) => [name, byAgent.length > 0 ? byAgent : byAlias]));
  for (const [name, trials] of chosen) {
    const listed = agents.slice(0, MAX_LISTED).map((agent) => JSON.stringify(agent.slice(0, 100)));
    if (trials.length === 0)
      throw new InputError(
        `No trial belongs to "${name}". Name a file, a job folder or one of these agents: ${listed.join(", ")}${agents.length > MAX_LISTED ? ", and more" : ""}.`,
      );
    for (const trial of trials) trial.agent = name;
  }
  for (const [name, trials] of chosen) {
    const other = trials.find(({ agent }) => agent !== name)?.agent;
    if (other)
      throw new InputError(`"${name}" and "${other}" name some of the same trials. Choose names that tell them apart.`);
  }
  return chosen;
}

/** `read` holds the files that were read already. One that counted twice would look like more evidence. */
async function readPath(path: string, read: Set<string>, take: Take): Promise<void> {
  const isFolder = await reading(path, async () => (await stat(path)).isDirectory());
  await (isFolder ? readFolder(path, [], read, take) : readFile(path, read, take));
}

async function readFolder(folder: string, parents: string[], read: Set<string>, take: Take): Promise<void> {
  const entries = await reading(folder, () => readdir(folder, { withFileTypes: true }));
  entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  const names = [...parents, basename(resolve(folder))];
  let isTrial = false;
  if (entries.some(({ name }) => name === "result.json"))
    await readFile(join(folder, "result.json"), read, (trial, aliases) => {
      isTrial = true;
      take(trial, [...aliases, ...names]);
    });
  // The agent could write to the rest of a trial's folder, even in one that never finished.
  if (isTrial || entries.some((entry) => entry.isDirectory() && entry.name === "verifier")) return;
  for (const entry of entries) {
    const { name } = entry;
    if (entry.isDirectory() && names.length < MAX_DEPTH) await readFolder(join(folder, name), names, read, take);
    else if (/\.(eval|json)$/.test(name) && name !== "result.json")
      await readFile(join(folder, name), read, (trial, aliases) =>
        take(trial, [...aliases, ...names, name, parse(name).name]),
      );
  }
}

function readFile(file: string, read: Set<string>, take: Take): Promise<void> {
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
    return isLines && opening === "{" ? readJsonLines(file, take) : readJsonDocument(file, opening === "[", take);
  });
}

async function reading<Value>(path: string, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ERR_ENCODING_INVALID_ENCODED_DATA") refuse(path, "is not text in UTF-8; save it as UTF-8");
    if (code === "ENOENT") refuse(path, "no such file or folder");
    throw code ? refuse(path, `cannot be read: ${messageOf(error)}`) : error;
  }
}
