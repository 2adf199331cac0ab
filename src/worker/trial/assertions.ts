import { runInNewContext } from "node:vm";
import type { Assertion } from "../../domain/task.ts";
import { readInside, resolveInside } from "./tree.ts";

const MAX_BYTES = 16 * 1024 * 1024;
const MATCH_WITHIN_MS = 1000;

/** Why each assertion that does not hold fails. A link that leaves the workspace leads nowhere. */
export function failedAssertions(workspace: string, assertions: Assertion[]): string[] {
  return assertions.flatMap((assertion) => failures(workspace, assertion).map((why) => `${assertion.file} ${why}`));
}

function failures(workspace: string, { file, exists = true, contains, lacks, matches }: Assertion): string[] {
  const found = resolveInside(workspace, file) !== undefined;
  if (found !== exists) return [found ? "should not exist" : "does not exist"];
  if ((contains ?? lacks ?? matches) === undefined) return [];
  const text = readInside(workspace, file, MAX_BYTES)?.toString();
  if (text === undefined) return ["is not a readable file of at most 16 MB"];
  return [
    contains !== undefined && !text.includes(contains) && `does not contain ${JSON.stringify(contains)}`,
    lacks !== undefined && text.includes(lacks) && `should not contain ${JSON.stringify(lacks)}`,
    matches !== undefined && !isMatch(matches, text) && `does not match /${matches}/`,
  ].filter((why) => why !== false);
}

/** The agent chooses the text, and some texts keep a pattern busy for years. */
function isMatch(source: string, text: string): boolean {
  try {
    return runInNewContext('new RegExp(source, "m").test(text)', { source, text }, { timeout: MATCH_WITHIN_MS });
  } catch {
    return false;
  }
}
