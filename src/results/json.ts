/** JSON Lines and JSON documents, read piece by piece, since a log with transcripts can outgrow memory. */
import { JSONParser } from "@streamparser/json";
import { InputError, messageOf } from "../util/errors.ts";
import { HARBOR_KEYS, takeHarborTrial } from "./harbor.ts";
import { type InspectSample, inspectSampleOf, takeInspectLog, withoutNaN } from "./inspect.ts";
import { isPromptfooResult, takePromptfooResult } from "./promptfoo.ts";
import { columnName, RowError, trialOf } from "./row.ts";
import { refuse, type TrialSink, textOf } from "./source.ts";

const MAX_LINE = 64 << 20;
const INSPECT_PARTS = ["$.status", "$.eval", "$.results.headline", "$.results.scores", "$.samples.*"];
const PARTS = [...INSPECT_PARTS, "$.results.results.*", ...HARBOR_KEYS.map((key) => `$.${key}`)];

export async function readJsonLines(file: string, take: TrialSink): Promise<void> {
  let [line, rest] = [0, ""];
  const read = (text: string): void => {
    line++;
    if (text.trim() !== "") takeRow(file, parseLine(file, text, line), take, line);
  };
  for await (const text of textOf(file)) {
    const [first = "", ...others] = text.split("\n");
    rest += first;
    if (rest.length > MAX_LINE) refuse(file, "the line is over 64 MB; write one trial a line", line + 1);
    for (const next of others) {
      read(rest);
      rest = next;
    }
  }
  read(rest);
}

function parseLine(file: string, text: string, line: number): unknown {
  try {
    return JSON.parse(text.includes("NaN") ? withoutNaN(text.trim()) : text.trim());
  } catch (error) {
    return refuse(file, `not one whole JSON object: ${messageOf(error)}`, line);
  }
}

function takeRow(file: string, value: unknown, take: TrialSink, line?: number): void {
  if (typeof value !== "object" || value === null) refuse(file, "write each trial as a JSON object", line);
  if (isPromptfooResult(value)) {
    takePromptfooResult(file, value, take);
    return;
  }
  const row: Record<string, unknown> = Object.keys(value).some((key) => /[^a-z_]/.test(key))
    ? Object.fromEntries(Object.entries(value).map(([key, cell]) => [columnName(key), cell]))
    : (value as Record<string, unknown>);
  try {
    take(
      trialOf(file, (column) => row[column]),
      [],
    );
  } catch (error) {
    throw error instanceof RowError ? refuse(file, error.message, line) : error;
  }
}

/** An array of rows. One whose first item has neither `agent` nor `passed` is other data, and gives no trials. */
export function readJsonArray(file: string, take: TrialSink): Promise<void> {
  let isTrials: boolean | undefined;
  return readParts(file, ["$.*"], ({ value }) => {
    const columns = isTrials === undefined ? Object.keys(value ?? {}).map(columnName) : [];
    isTrials ??= isPromptfooResult(Object(value)) || columns.includes("agent") || columns.includes("passed");
    if (isTrials) takeRow(file, value, take);
  });
}

/** An Inspect log, promptfoo's output or one of Harbor's trial results. Anything else gives no trials. */
export async function readJsonObject(file: string, take: TrialSink): Promise<void> {
  const results: Record<string, unknown> = {};
  const top: Record<string, unknown> = { results };
  const samples: InspectSample[] = [];
  await readParts(file, PARTS, ({ value, key, stack }) => {
    if (stack.length === 1) top[String(key)] = value;
    else if (stack.length === 3) takePromptfooResult(file, value, take);
    else if (stack[1]?.key === "results") results[String(key)] = value;
    else if (top.eval) samples.push(inspectSampleOf(file, value));
  });
  if (samples.length > 0) takeInspectLog(file, top, samples, take);
  else if (top.task_name !== undefined) takeHarborTrial(file, top, take);
}

async function readParts(file: string, paths: string[], onValue: JSONParser["onValue"]): Promise<void> {
  const parser = new JSONParser({ paths, keepStack: false, stringBufferSize: 1 << 16, separator: "" });
  parser.onValue = onValue;
  const parsing = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      throw error instanceof InputError
        ? error
        : refuse(file, `not valid JSON, or cut short: ${messageOf(error).slice(0, 200)}`);
    }
  };
  let held = "";
  for await (const text of textOf(file)) {
    // Cutting at a comma keeps each number whole.
    const cut = text.includes(",") ? text.lastIndexOf(",") : text.length;
    parsing(() => parser.write(withoutNaN(held + text.slice(0, cut))));
    held = text.slice(cut);
  }
  parsing(() => parser.end());
}
