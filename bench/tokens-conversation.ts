/**
 * A working session of eight turns on a copy of this project's source. The agent and its tools are real. The model is
 * a script that does the same work under every setting, by whichever tools it is offered.
 */
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { changeOf } from "../demo/model/player/changes.ts";
import { replay, roundsIn } from "../demo/model/player/history.ts";
import { type Toolkit, toolkitOf } from "../demo/model/player/toolkit.ts";
import type { ToolSteps } from "../demo/model/player/work.ts";
import type { Script, ScriptedCall } from "../demo/model/provider/conversation.ts";

/** Before each turn. */
export const PAUSE_MINUTES = [0, 1, 8, 2, 25, 3, 55, 1];
/** What the user asks of another service, in every other turn. */
const ERRANDS = [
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
const CHECK = "grep -rhoE '^export (async )?function [A-Za-z]+' src | sort | sed 's/^/ok - /'";

interface Job {
  path: string;
  symbol: string;
  text: string;
  /** Other files that the search leads to. */
  neighbours: string[];
}

export interface Scenario {
  prompts: string[];
  script: Script;
  copyTo(root: string): void;
}

/** `source` is not changed. The files to work on are spread evenly through it. */
export function scenarioOf(source: string): Scenario {
  const exported = /^export (?:async )?function (\w+)/m;
  const paths = readdirSync(source, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".ts"))
    .sort();
  const files = paths
    .map((path) => ({ path: `src/${path}`, text: readFileSync(join(source, path), "utf8") }))
    .filter(({ text }) => exported.test(text));
  const jobs = PAUSE_MINUTES.map((_, turn): Job => {
    const [file, ...others] = files.slice(Math.floor((turn * files.length) / PAUSE_MINUTES.length)) as [Job, ...Job[]];
    return {
      ...file,
      symbol: exported.exec(file.text)?.[1] ?? "",
      neighbours: others.slice(0, 2).map(({ path }) => path),
    };
  });
  return {
    prompts: jobs.map(
      ({ symbol }, turn) => `Turn ${turn}: find ${symbol}, explain it in a comment, and run the checks.`,
    ),
    copyTo(root) {
      cpSync(source, join(root, "src"), { recursive: true });
      writeFileSync(join(root, "AGENTS.md"), "Keep functions short. Run the checks after each change.\n");
    },
    script({ messages, tools }) {
      const start = messages.findLastIndex(({ role }) => role === "user");
      const [, kind = "", turn] = /^(\w+) (\d+)/.exec(messages[start]?.text ?? "") ?? [];
      const [job, kit] = [jobs[Number(turn)] as Job, toolkitOf(tools)];
      const work =
        kind === "Explore" ? explore(job, kit) : kind === "Check" ? check(kit) : wholeTurn(job, Number(turn), kit);
      const { next } = replay(work, roundsIn(messages.slice(start)));
      return typeof next === "string" ? { text: next } : { calls: next };
    },
  };
}

function* explore({ symbol, path, neighbours }: Job, kit: Toolkit): ToolSteps {
  yield* succeed(kit.search(symbol));
  yield* succeed(neighbours.flatMap(kit.read));
  return `${symbol} is defined in ${path}. I also read ${neighbours.join(" and ")}, which need no change.`;
}

function* check(kit: Toolkit): ToolSteps {
  yield* succeed(kit.run(CHECK));
  return "Every check passes.";
}

function* wholeTurn(job: Job, turn: number, kit: Toolkit): ToolSteps {
  const errand = turn % 2 === 1 ? ERRANDS[(turn - 1) / 2] : undefined;
  const entry = (text: string) => ({ path: job.path, kind: "file" as const, content: Buffer.from(text) });
  const commented = job.text.replace(/^export (async )?function/m, `// What ${job.symbol} is for.\n$&`);
  yield* kit.find("search_subagent")
    ? succeed([{ name: "search_subagent", input: { query: `Explore ${turn}: where is ${job.symbol}?` } }])
    : explore(job, kit);
  yield* succeed(kit.read(job.path));
  yield* succeed(kit.change(changeOf(entry(job.text), entry(commented))));
  yield* kit.find("execution_subagent")
    ? succeed([{ name: "execution_subagent", input: { query: `Check ${turn}: run ${CHECK}` } }])
    : check(kit);
  if (errand) yield* runErrand(errand, kit);
  return `I explained ${job.symbol} in ${job.path}, and the checks pass.`;
}

/** A deferred tool must be found from plain words. Failing that, the model pays for a second search, by name. */
function* runErrand({ query, name, input }: (typeof ERRANDS)[number], kit: Toolkit): ToolSteps<void> {
  if (kit.find(name)) return yield* succeed([{ name, input }]);
  const [found] = yield [{ name: "tool_search", input: { query } }];
  if (!found?.text.includes(`"${name}"`)) yield* succeed([{ name: "tool_search", input: { query: name } }]);
  yield* succeed([{ name: "call_tool", input: { name, arguments: input } }]);
}

/** Work that fails must not pass for a saving. */
function* succeed(calls: ScriptedCall[]): ToolSteps<void> {
  const failure = (yield calls).find(({ failed }) => failed);
  if (failure) throw new Error(`A scripted call failed: ${failure.text}`);
}
