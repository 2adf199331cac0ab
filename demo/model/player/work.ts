/** How the scripted model works through a turn. Each `yield` is a round of calls, and is given their results. */
import type { ScriptedCall } from "../provider/conversation.ts";
import type { FileChange } from "./changes.ts";
import type { PlayerMove, PlayerPlan } from "./plays.ts";
import type { Toolkit } from "./toolkit.ts";

export interface Result {
  text: string;
  failed: boolean;
  /** A summary has replaced the text, which is then taken to have been what was hoped for. */
  forgotten?: boolean;
}

export type ToolSteps<Outcome = string> = Generator<ScriptedCall[], Outcome, Result[]>;

/** A reason to give up, or nothing. */
type Setback = string | undefined;

const FAILED_COMMAND = /exit(ed with)?[ _]code"?:? ?[1-9]/i;

/** Ends with the turn's answer. */
export function* workThrough({ moves, check, answer }: PlayerPlan, kit: Toolkit): ToolSteps {
  const changes = moves.flatMap((move) => ("change" in move ? [move.change] : []));
  for (const move of moves) {
    const setback =
      ("change" in move && move.change === changes[0] ? yield* study(changes, kit) : undefined) ??
      (yield* make(move, kit));
    if (setback) return `I could not finish: ${setback}`;
  }
  const paths = changes.map(({ file }) => file.path).join(", ");
  if (check && !(yield* passes(check, kit))) {
    yield* round(changes.flatMap(({ file }) => kit.read(file.path)));
    return `I changed ${paths}, but \`${check}\` fails and I cannot see why.`;
  }
  return answer ?? (paths ? `I changed ${paths}.` : "Understood.");
}

/** The work that `text` asks of a subagent, if it is one of the requests that this script delegates. */
export function delegatedWork(text: string, kit: Toolkit): ToolSteps | undefined {
  const [, query] = /^Find where `([^`]+)` appears\./.exec(text) ?? [];
  const [, command] = /^Run `([^`]+)` and report how it ends\./.exec(text) ?? [];
  if (query) return report(kit.search(query), (lines) => lines.slice(0, 3));
  return command ? report(kit.run(command), (lines) => lines.slice(-3)) : undefined;
}

function* report(calls: ScriptedCall[], pick: (lines: string[]) => string[]): ToolSteps {
  const [result] = yield* round(calls);
  return pick(result?.text.trim().split("\n") ?? ["I have no tool for that."]).join("\n");
}

function* round(calls: ScriptedCall[]): ToolSteps<Result[]> {
  return calls.length > 0 ? yield calls : [];
}

function shows({ text, forgotten }: Result, expected: string): boolean {
  return forgotten || text.includes(expected);
}

function delegated(kit: Toolkit, name: string, query: string): ScriptedCall[] | undefined {
  return kit.find(name) && [{ name, input: { query } }];
}

function* study(changes: FileChange[], kit: Toolkit): ToolSteps<Setback> {
  const existing = changes.filter(({ isNew }) => !isNew);
  const [query] = /[A-Za-z_]\w{5,}(?=\()/.exec(existing[0]?.hunks?.map(({ before }) => before).join() ?? "") ?? [];
  if (query) yield* round(delegated(kit, "search_subagent", `Find where \`${query}\` appears.`) ?? kit.search(query));
  const results = yield* round(existing.flatMap(({ file }) => kit.read(file.path)));
  return results.find(({ failed }) => failed)?.text;
}

function* make(move: PlayerMove, kit: Toolkit): ToolSteps<Setback> {
  if ("change" in move) return yield* edit(move.change, kit);
  const [result] = "run" in move ? yield* round(kit.run(move.run)) : yield* callByName(move.call, move.with, kit);
  if (!result) return `I have no tool for ${"run" in move ? "running commands" : move.call}.`;
  const expected = "gives" in move ? move.gives : undefined;
  return (expected === undefined ? result.failed : !shows(result, expected)) ? result.text : undefined;
}

/** An edit that is refused is tried once more, after another look at the file. */
function* edit(change: FileChange, kit: Toolkit): ToolSteps<Setback> {
  const calls = kit.change(change);
  if (calls.length === 0) return "I have no tool that edits files.";
  for (const call of calls) {
    const [result] = yield [call];
    if (!result?.failed) continue;
    yield* round(kit.read(change.file.path));
    const [again] = yield [call];
    if (again?.failed) return again.text;
  }
  return undefined;
}

/** A tool that is not offered may be deferred, and is called only if a search turns it up. */
function* callByName(name: string, input: Record<string, unknown>, kit: Toolkit): ToolSteps<Result[]> {
  const offered = kit.find(name);
  if (offered) return yield [{ name: offered.name, input }];
  if (!kit.find("tool_search")) return [];
  const [found] = yield [{ name: "tool_search", input: { query: name.replace(/^mcp_/, "").replaceAll("_", " ") } }];
  return found && shows(found, name) ? yield [{ name: "call_tool", input: { name, arguments: input } }] : [];
}

function* passes(command: string, kit: Toolkit): ToolSteps<boolean> {
  const request = `Run \`${command}\` and report how it ends.`;
  const results = yield* round(delegated(kit, "execution_subagent", request) ?? kit.run(command));
  return results.every(({ text, failed }) => !failed && !FAILED_COMMAND.test(text));
}
