/** Repositories with agents of a few lines, for tests and benchmarks that are about Benchgate and not the agent. */
import { stringify } from "yaml";
import { POLICY_PATH } from "../src/domain/policy/policy.ts";
import type { Script } from "./model/provider/conversation.ts";

type Files = Record<string, string>;

/** Each task asks for its own name to be written to `answer`. */
export function echoSuite(tasks: number, folder = "suite", extra: object = {}): Files {
  const names = Array.from({ length: tasks }, (_, i) => `task-${i + 1}`);
  const taskOf = (name: string): string =>
    stringify({ prompt: name, assertions: [{ file: "answer", contains: name }], ...extra });
  return Object.fromEntries(names.map((name) => [`${folder}/${name}/task.yml`, taskOf(name)]));
}

export function policyFile(policy: object = {}): Files {
  return {
    [POLICY_PATH]: stringify({
      agent: { path: "agent", run: 'sh "$BENCHGATE_AGENT_DIR/run.sh"' },
      suite: "suite",
      ...policy,
    }),
  };
}

/** A shell agent. `body` has the prompt in `$task`. */
export function shellAgent(body = 'echo "$task" > answer'): Files {
  return { "agent/run.sh": `read -r task\n${body}\n` };
}

/** A model that repeats the task, unless its system prompt tells it to mumble. */
export const echoScript: Script = ({ messages }) => ({
  text: messages[0]?.text.includes("mumble") ? "hm" : messages.at(-1)?.text,
});

/** An agent that asks the model once, in the words of `system`, and writes down the reply. */
export function askingAgent(system = "Repeat the task."): Files {
  return {
    ...shellAgent('exec node "$BENCHGATE_AGENT_DIR/ask.cjs" "$task"'),
    "agent/ask.cjs": `const { OPENAI_BASE_URL, OPENAI_API_KEY, BENCHGATE_MODEL } = process.env;
const messages = [{ role: "system", content: ${JSON.stringify(system)} }, { role: "user", content: process.argv[2] }];
const headers = { authorization: "Bearer " + OPENAI_API_KEY, "content-type": "application/json" };
require("node:http")
  .request(OPENAI_BASE_URL + "/chat/completions", { method: "POST", headers }, async (response) => {
    const reply = await require("node:stream/consumers").json(response);
    require("node:fs").writeFileSync("answer", reply.choices[0].message.content);
  })
  .end(JSON.stringify({ model: BENCHGATE_MODEL, messages }));
`,
  };
}
