/**
 * The workload of bench:tokens: a session of eight turns on a fixed codebase. The agent and its tools are real. The
 * model is a script that does the same work under every setting, with whichever tools it is offered.
 */
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { changeOf } from "../demo/model/player/changes.ts";
import { resumeWork, roundsIn } from "../demo/model/player/history.ts";
import { type Toolkit, toolkitOf } from "../demo/model/player/toolkit.ts";
import type { ToolSteps } from "../demo/model/player/work.ts";
import type { Script, ScriptedCall } from "../demo/model/provider/conversation.ts";
import { installed } from "./outside.ts";

/** A real TypeScript project whose package includes its source: 251 files and 21,000 lines. It is never run. */
const PROJECT = { name: "rxjs", version: "7.8.2" };
/** The pause before each turn. Some outlast a cache of five minutes, and none outlasts one of an hour. */
export const PAUSE_MINUTES = [0, 1, 8, 2, 25, 3, 55, 1];
/** What the user asks of another service, in every other turn. */
const SERVICE_CALLS = [
  {
    query: "read a GitHub issue",
    name: "mcp_github_get_issue",
    input: { owner: "acme", repo: "app", issue_number: 7 },
  },
  {
    query: "comment on an issue",
    name: "mcp_github_add_issue_comment",
    input: { owner: "acme", repo: "app", issue_number: 7, body: "Done." },
  },
  { query: "list recent commits", name: "mcp_github_list_commits", input: { owner: "acme", repo: "app" } },
  {
    query: "open a pull request",
    name: "mcp_github_create_pull_request",
    input: { owner: "acme", repo: "app", title: "Notes", head: "notes", base: "main" },
  },
];
/** Prints a line for each export, as a test runner does for each test. */
const CHECK = "grep -rhoE '^export (async )?function [A-Za-z]+' src | LC_ALL=C sort | sed 's/^/ok - /'";

interface TurnTarget {
  path: string;
  symbol: string;
  text: string;
  /** Other files that the search leads to. */
  neighbours: string[];
}

export interface TokenWorkload {
  prompts: string[];
  script: Script;
  copyTo(root: string): void;
}

/** Each turn works on one file. The files are spread evenly through the project. */
export async function loadWorkload(): Promise<TokenWorkload> {
  const source = join(await installed(`${PROJECT.name}@${PROJECT.version}`), PROJECT.name, "src");
  const exported = /^export (?:async )?function (\w+)/m;
  const paths = readdirSync(source, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".ts"))
    .sort();
  const files = paths
    .map((path) => ({ path: `src/${path}`, text: readFileSync(join(source, path), "utf8") }))
    .filter(({ text }) => exported.test(text));
  const targets = PAUSE_MINUTES.map((_, turn): TurnTarget => {
    const at = Math.floor((turn * files.length) / PAUSE_MINUTES.length);
    const { path, text } = files[at] as (typeof files)[number];
    const neighbours = files.slice(at + 1, at + 3).map((file) => file.path);
    return { path, text, neighbours, symbol: exported.exec(text)?.[1] ?? "" };
  });
  return {
    prompts: targets.map(
      ({ symbol }, turn) => `Turn ${turn}: find ${symbol}, explain it in a comment, and run the checks.`,
    ),
    copyTo(root) {
      cpSync(source, join(root, "src"), { recursive: true });
      writeFileSync(join(root, "AGENTS.md"), "Keep functions short. Run the checks after each change.\n");
    },
    script({ messages, tools }) {
      const start = messages.findLastIndex(({ role }) => role === "user");
      const [, kind = "", turn] = /^(\w+) (\d+)/.exec(messages[start]?.text ?? "") ?? [];
      const [target, kit] = [targets[Number(turn)] as TurnTarget, toolkitOf(tools)];
      const delegated = { Explore: explore(target, kit), Check: check(kit) }[kind];
      const work = delegated ?? wholeTurn(target, Number(turn), kit);
      const { next } = resumeWork(work, roundsIn(messages.slice(start)));
      return typeof next === "string" ? { text: next } : { calls: next };
    },
  };
}

function* explore({ symbol, path, neighbours }: TurnTarget, kit: Toolkit): ToolSteps {
  yield* succeed(kit.search(symbol));
  yield* succeed(neighbours.flatMap(kit.read));
  return `${symbol} is defined in ${path}. I also read ${neighbours.join(" and ")}, which need no change.`;
}

function* check(kit: Toolkit): ToolSteps {
  yield* succeed(kit.run(CHECK));
  return "Every check passes.";
}

function* wholeTurn(target: TurnTarget, turn: number, kit: Toolkit): ToolSteps {
  const serviceCall = turn % 2 === 1 ? SERVICE_CALLS[(turn - 1) / 2] : undefined;
  const entry = (text: string) => ({ path: target.path, kind: "file" as const, content: Buffer.from(text) });
  const commented = target.text.replace(/^export (async )?function/m, `// What ${target.symbol} is for.\n$&`);
  yield* kit.find("search_subagent")
    ? succeed([{ name: "search_subagent", input: { query: `Explore ${turn}: where is ${target.symbol}?` } }])
    : explore(target, kit);
  yield* succeed(kit.read(target.path));
  yield* succeed(kit.change(changeOf(entry(target.text), entry(commented))));
  yield* kit.find("execution_subagent")
    ? succeed([{ name: "execution_subagent", input: { query: `Check ${turn}: run ${CHECK}` } }])
    : check(kit);
  if (serviceCall) yield* callService(serviceCall, kit);
  return `I explained ${target.symbol} in ${target.path}, and the checks pass.`;
}

/** A deferred tool must be found from plain words. If that fails, the model pays for a second search by name. */
function* callService({ query, name, input }: (typeof SERVICE_CALLS)[number], kit: Toolkit): ToolSteps<void> {
  if (kit.find(name)) return yield* succeed([{ name, input }]);
  const [found] = yield [{ name: "tool_search", input: { query } }];
  if (!found?.text.includes(`"${name}"`)) yield* succeed([{ name: "tool_search", input: { query: name } }]);
  yield* succeed([{ name: "call_tool", input: { name, arguments: input } }]);
}

/** Throws if a call fails, so that work which was not done cannot look like a saving. */
function* succeed(calls: ScriptedCall[]): ToolSteps<void> {
  const failure = (yield calls).find(({ failed }) => failed);
  if (failure) throw new Error(`A scripted call failed: ${failure.text}`);
}
