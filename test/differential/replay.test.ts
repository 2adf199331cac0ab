/** Replay may change what a verdict costs, and never the verdict. */
import { describe } from "vitest";
import { assessBothWays } from "./both-ways.ts";

const ALL_AT_ONCE = 'await Promise.all(["slow 1", "quick", "slow 2"].map(ask));';
const ASK = 'await post({ system, tools, messages, thinking: { type: "adaptive" } })';
const VERSION = '"anthropic-version": "2023-06-01"';
const TODAY = "new Date().toISOString().slice(0, 10)";
const KEEP = 'messages.push({ role: "assistant", content }';
const keeping = (blocks) => `messages.push({ role: "assistant", content: ${blocks} }`;
const REWORDED = ["The first answer was", "The earliest answer was"];

const CHANGES = {
  timing: [
    ["pass", "waits before its first call", "  startServer();", "await sleep(200); startServer();"],
    ["pass", "has a server that starts sooner", "sleep(60)", "sleep(30)"],
    ["regression", "has a server that starts too late", "sleep(60)", "new Promise(() => {})"],
    [
      "regression",
      "makes calls wait for each other",
      ALL_AT_ONCE,
      'for (const one of ["quick", "slow 1", "slow 2"]) await ask(one);',
    ],
    [
      "regression",
      "gives up on a call too soon",
      ASK,
      `await Promise.race([${ASK.slice(6)}, sleep(70).then(() => process.exit())])`,
    ],
  ],
  order: [
    ["pass", "starts its calls in another order", '["slow 1", "quick", "slow 2"]', '["slow 2", "slow 1", "quick"]'],
    ["pass", "writes its keys in another order", "{ system, tools, messages,", "{ messages, tools, system,"],
    ["pass", "lists its tools in another order", '["run_tests", "ask_others"]', '["ask_others", "run_tests"]'],
    ["regression", "takes the last answer for the first", "answers[0]", "answers[2]"],
    [
      "regression",
      "puts a result before its call",
      KEEP,
      `messages.push({ role: "user", content: [result] }); ${KEEP}`,
    ],
  ],
  errors: [
    [
      "pass",
      "recovers from a refusal",
      "  startServer();",
      "await post({ messages: [] }).catch(() => {}); startServer();",
    ],
    ["pass", "prints a warning", "main();", 'console.error("Deprecated."); main();'],
    ["regression", "sends an unknown parameter", "max_tokens: 2000", "max_tokens: 2000, effort_level: 1"],
    ["regression", "sends metadata that the provider refuses", "user_id: session", "user_id: session, run: 1"],
    ["regression", "sends too long a user id", "user_id: session", "user_id: session.repeat(20)"],
    ["regression", "crashes after its work", "main();", "main().then(() => process.exit(1));"],
  ],
  caching: [
    ["pass", "keeps its cache for longer", '{ type: "ephemeral" }', '{ type: "ephemeral", ttl: "1h" }'],
    ["pass", "puts a time after the cached part", 'answers[0] + "."', 'answers[0] + " at " + new Date().toISOString()'],
    ["regression", "has no cache breakpoint", ', cache_control: { type: "ephemeral" }', ""],
    [
      "regression",
      "puts a time into the cached part",
      '". " + manual',
      '". " + new Date().toISOString() + " " + manual',
    ],
    ["regression", "puts an id into the cached part", '". " + manual', '". /tmp/run-" + session + " " + manual'],
  ],
  dates: [
    ["pass", "works the date out another way", TODAY, 'new Date().toJSON().split("T")[0]'],
    ["pass", "writes the date in words", TODAY, "new Date().toUTCString().slice(0, 16)"],
    ["regression", "gives yesterday's date", "new Date()", "new Date(Date.now() - 864e5)"],
    ["regression", "gives tomorrow's date", "new Date()", "new Date(Date.now() + 864e5)"],
    ["regression", "gives a fixed date", TODAY, '"2024-06-01"'],
  ],
  headers: [
    ["pass", "names itself", VERSION, `${VERSION}, "user-agent": "agent/2"`],
    ["pass", "asks for a known beta", VERSION, `${VERSION}, "anthropic-beta": "interleaved-thinking-2025-05-14"`],
    ["regression", "asks for an unknown beta", VERSION, `${VERSION}, "anthropic-beta": "thinking-harder"`],
    ["regression", "names an unknown version", "2023-06-01", "2023-06-02"],
  ],
  "signed state": [
    ["pass", "rewords a result after one with noise", ...REWORDED],
    [
      "pass",
      "copies the blocks that it keeps",
      KEEP,
      keeping("content.map(({ type, ...rest }) => ({ ...rest, type }))"),
    ],
    [
      "regression",
      "edits the model's thinking",
      KEEP,
      keeping('content.map((block) => block.thinking ? { ...block, thinking: "…" } : block)'),
    ],
    ["regression", "loses the signatures", KEEP, keeping("content.map(({ signature, ...block }) => block)")],
    [
      "regression",
      "clears old results",
      KEEP,
      `if (messages[2]) messages[2].content[0].content = "All passed."; ${KEEP}`,
    ],
  ],
};

describe("a base with little noise", () => assessBothWays([], Object.values(CHANGES).flat()));

describe("a base whose signed thinking follows a process id", () =>
  assessBothWays(
    [['"3 passed in "', '"PID " + process.pid + "\\n3 passed in "']],
    [
      ["pass", "rewords a later result", ...REWORDED],
      ["regression", "spoils a later result", "answers[0]", "answers[2]"],
    ],
  ));
