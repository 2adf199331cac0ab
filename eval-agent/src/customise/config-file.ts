import { relative } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import type { z } from "zod";
import { UsageError } from "../errors.ts";
import { readIfPresent } from "../workspace/files.ts";

/** Reads JSON as VS Code does, with comments and trailing commas. */
export function readJson<T>(root: string, file: string, schema: z.ZodType<T>): T {
  const name = relative(root, file);
  const text = readIfPresent(file);
  if (text === undefined) throw new UsageError(`${name} is not a file.`);
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split("\n").length;
    throw new UsageError(`${name}:${line}: this is not JSON (${printParseErrorCode(errors[0].error)}).`);
  }
  return parseConfig(name, value ?? {}, schema);
}

export function parseConfig<T>(name: string, value: unknown, schema: z.ZodType<T>): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  throw new UsageError(
    error.issues.map(({ path, message }) => [name, path.join("."), message].filter(Boolean).join(": ")).join("\n"),
  );
}
