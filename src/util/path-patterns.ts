/** Lists of patterns for paths, such as a policy's `paths`. */
import picomatch from "picomatch";

export const EVERYTHING = "**";

export interface PathPatterns {
  included: string[];
  /** Without their `!`. */
  excluded: string[];
}

/** One spelling for each pattern, from the repository's root. The root itself, as `.` or `/`, stands for everything. */
function tidy(pattern: string): string {
  const parts = pattern.split("/").filter((part) => part !== "" && part !== ".");
  return parts.join("/") || EVERYTHING;
}

/** A list that has only exclusions includes everything else. */
export function parsePatterns(patterns: string[]): PathPatterns {
  const included = patterns.filter((pattern) => !pattern.startsWith("!")).map(tidy);
  const excluded = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => tidy(pattern.slice(1)));
  return { included: included.length === 0 && excluded.length > 0 ? [EVERYTHING] : included, excluded };
}

/** A folder's name matches everything in it. */
export function pathMatcher(patterns: string[]): (path: string) => boolean {
  const { included, excluded } = parsePatterns(patterns);
  const widen = (pattern: string): string[] => [pattern, `${pattern}/**`];
  const matches = picomatch(included.flatMap(widen), { dot: true, ignore: excluded.flatMap(widen), flags: "s" });
  return (path) => matches(path);
}
