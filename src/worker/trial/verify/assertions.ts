import { runInNewContext } from "node:vm";
import type { Assertion } from "../../../domain/task.ts";
import { unlessThrown } from "../../../util/errors.ts";
import { readInside, resolveInside } from "../workspace/tree.ts";

/** A text is checked in memory. This limit is public: see docs/task-format.md. */
const MAX_BYTES = 16 * 1024 * 1024;
/** The worker can do nothing else while a pattern is matched, so this is short. */
const MATCH_WITHIN_MS = 1000;

type Checks = Omit<Assertion, "file">;

/** A reason for each check that fails. A link that leaves the workspace counts as a missing file. */
export function failedAssertions(workspace: string, reply: Buffer, assertions: Assertion[]): string[] {
  return assertions.flatMap(({ file, ...checks }) =>
    file === undefined
      ? replyFailures(reply, checks).map((why) => `the reply ${why}`)
      : fileFailures(workspace, file, checks).map((why) => `${file} ${why}`),
  );
}

function replyFailures(reply: Buffer, checks: Checks): string[] {
  return reply.length > MAX_BYTES
    ? ["is over 16 MB, which is too long to check"]
    : textFailures(reply.toString(), checks);
}

function fileFailures(workspace: string, file: string, checks: Checks): string[] {
  const { exists = true, contains, lacks, matches } = checks;
  const found = resolveInside(workspace, file) !== undefined;
  if (found !== exists) return [found ? "should not exist" : "does not exist"];
  if ((contains ?? lacks ?? matches) === undefined) return [];
  const text = readInside(workspace, file, MAX_BYTES)?.toString();
  return text === undefined ? ["is not a readable file of at most 16 MB"] : textFailures(text, checks);
}

function textFailures(text: string, { contains, lacks, matches }: Checks): string[] {
  return [
    contains !== undefined && !text.includes(contains) && `does not contain ${JSON.stringify(contains)}`,
    lacks !== undefined && text.includes(lacks) && `should not contain ${JSON.stringify(lacks)}`,
    matches !== undefined && !isMatch(matches, text) && `does not match /${matches}/`,
  ].filter((why) => why !== false);
}

/** The agent chooses the text, and some texts keep a pattern busy for years. */
function isMatch(source: string, text: string): boolean {
  const options = { timeout: MATCH_WITHIN_MS };
  return unlessThrown(() => runInNewContext('new RegExp(source, "m").test(text)', { source, text }, options)) ?? false;
}
