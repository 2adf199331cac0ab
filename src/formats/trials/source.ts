import { createReadStream } from "node:fs";
import type { z } from "zod";
import { InputError } from "../../domain/problem.ts";
import type { RecordedTrial } from "../../domain/trial.ts";

/**
 * Receives each trial as it is read. Other tools have no one name for an agent, so a trial also answers to its
 * `aliases`, such as its model or its file.
 */
export type Take = (trial: RecordedTrial, aliases: readonly string[]) => void;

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
