import { createReadStream } from "node:fs";
import type { z } from "zod";
import type { RecordedTrial } from "../domain/trial.ts";
import { InputError } from "../util/errors.ts";

/** One figure that a tool gave a trial. A scorer that gives several names each with a key. */
export interface Score {
  name: string;
  key?: string;
  /** `ungraded` where the scorer gave no result, and `unreadable` where its result is no number. */
  value: number | "ungraded" | "unreadable";
}

/** What a file says of a trial that can be settled only once the flags and the other trials are known. */
export interface Details {
  file: string;
  /** Present where scores decide the outcome. `main` holds those that the tool itself reports. */
  scores?: { all: Score[]; main: Score[] };
  /** Records that share any of these are copies or attempts of one trial. */
  identities?: string[];
  /** When it was written, in milliseconds. The latest attempt stands. */
  writtenAt?: number;
  /** The tool's id for this trial, and for the trial whose work it grades again. */
  id?: string;
  regrades?: string;
  /** What was asked, and whether the answer came from the tool's cache. */
  question?: { key: string; cached: boolean };
  /** Cached tokens that the trial's `tokens` may or may not include. */
  cache?: { agent: string; job: string; tokens: number; exceedsInput: boolean };
  /** The file itself says that this is no independent trial. */
  excluded?: boolean;
}

export interface FoundTrial extends RecordedTrial {
  details?: Details;
}

/**
 * Receives each trial as it is read. Other tools have no one name for an agent, so a trial also answers to its
 * `aliases`, such as its model or its file.
 */
export type TrialSink = (trial: FoundTrial, aliases: readonly string[]) => void;

export function refuse(file: string, message: string, line?: number): never {
  throw new InputError([{ file, line, message }]);
}

export async function* textOf(file: string): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  for await (const chunk of createReadStream(file, { highWaterMark: 1 << 18 }))
    yield decoder.decode(chunk, { stream: true });
  yield decoder.decode();
}

export function shaped<Schema extends z.ZodType>(file: string, what: string, schema: Schema, value: unknown) {
  const { data, error } = schema.safeParse(value);
  const [issue] = error?.issues ?? [];
  if (issue) refuse(file, `${[what, ...issue.path].join(".")}: ${issue.message}`);
  return data as z.output<Schema>;
}

/** The sum of the figures that are there, if any is. */
export function totalOf(figures: readonly (number | null | undefined)[]): number | undefined {
  const known = figures.filter((figure) => typeof figure === "number");
  return known.length > 0 ? known.reduce((sum, figure) => sum + figure) : undefined;
}

/** Tools write zero for the tokens or the price of a model that told them nothing. */
export function unlessZero(figure: number | null | undefined): number | undefined {
  return figure && figure > 0 ? figure : undefined;
}
