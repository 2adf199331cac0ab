/** YAML reads `1.10` as a number and `true` as a boolean. Where a schema wants text, they are the text as written. */
import { type Document, visit } from "yaml";
import type { z } from "zod";

type Path = PropertyKey[];
type ListOrMap = Record<PropertyKey, unknown>;

/** The document's value, with the written text at each place where `schema` wants text and YAML read something else. */
export function valueFor(schema: z.ZodType, document: Document): unknown {
  const typed: unknown = document.toJS() ?? {};
  const paths = (schema.safeParse(typed).error?.issues ?? []).flatMap(pathsWantingText);
  return paths.length > 0 ? withTextAt(paths, typed, asWritten(document)) : typed;
}

function pathsWantingText(issue: z.core.$ZodIssue): Path[] {
  if (issue.code === "invalid_type" && issue.expected === "string") return [issue.path];
  const inner = issue.code === "invalid_union" ? issue.errors.flat().flatMap(pathsWantingText) : [];
  return inner.map((path) => [...issue.path, ...path]);
}

/** The document's value with every scalar as text. A key with nothing after it stays empty. */
function asWritten(document: Document): unknown {
  const copy = document.clone();
  visit(copy, {
    Scalar(_, scalar) {
      if (scalar.source) scalar.value = scalar.source;
    },
  });
  return copy.toJS();
}

/** Copies what it changes, because an alias can put one list or map in a place that wants text and in one that does not. */
function withTextAt(paths: Path[], typed: unknown, written: unknown): unknown {
  if (typeof written === "string") return written;
  if (typeof written !== "object" || written === null) return typed;
  const below = new Map<PropertyKey, Path[]>();
  for (const [key, ...rest] of paths) {
    if (key === undefined || !Object.hasOwn(written, key)) continue;
    const others = below.get(key) ?? [];
    others.push(rest);
    below.set(key, others);
  }
  const copy = (Array.isArray(typed) ? [...typed] : { ...(typed as ListOrMap) }) as ListOrMap;
  for (const [key, rest] of below) copy[key] = withTextAt(rest, copy[key], (written as ListOrMap)[key]);
  return copy;
}
