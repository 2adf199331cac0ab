import { unlessThrown } from "../../util/errors.ts";

/** Readers for JSON that an agent or a provider wrote. They never throw: a value of the wrong type reads as empty. */
export type Json = Record<string, unknown>;

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function objectOf(value: unknown): Json {
  return isObject(value) ? value : {};
}

/** A lone value reads as a list of one, as it does to several providers. */
export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : value == null ? [] : [value];
}

export function objectsOf(value: unknown): Json[] {
  return listOf(value).filter(isObject);
}

export function stringOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function countOf(value: unknown): number {
  return typeof value === "number" && value > 0 ? Math.ceil(value) : 0;
}

export function parseObject(text: string): Json | undefined {
  const value: unknown = unlessThrown(() => JSON.parse(text));
  return isObject(value) ? value : undefined;
}

export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(inner, levels - 1));
}

/** A copy with each string mapped, except under the members that `keeps` accepts. */
export function mapStrings<Value>(
  root: Value,
  map: (text: string, path: string[]) => string,
  keeps?: (value: unknown, key: string) => boolean,
): Value {
  const visit = (value: unknown, path: string[]): unknown => {
    if (keeps?.(value, path.at(-1) ?? "")) return value;
    if (typeof value === "string") return map(value, path);
    if (Array.isArray(value)) return value.map((inner, index) => visit(inner, [...path, String(index)]));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, visit(inner, [...path, key])]));
  };
  return visit(root, []) as Value;
}
