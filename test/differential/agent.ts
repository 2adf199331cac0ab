/** An agent with a little of everything that replay could get wrong, and a model that notices when it goes wrong. */
import { shellAgent } from "../../demo/small-agents.ts";

const SOURCE = `const { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY, BENCHGATE_MODEL: model } = process.env;
const task = process.argv[2];
const session = require("node:crypto").randomUUID();
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const headers = { "x-api-key": ANTHROPIC_API_KEY, "anthropic-version": "2023-06-01" };
const post = (body) =>
  new Promise((resolve, reject) =>
    require("node:http")
      .request(ANTHROPIC_BASE_URL + "/v1/messages", { method: "POST", headers }, (response) =>
        require("node:stream/consumers").json(response).then((reply) => (reply.error ? reject(reply.error) : resolve(reply))))
      .end(JSON.stringify({ model, max_tokens: 2000, metadata: { user_id: session }, ...body })));

const today = new Date().toISOString().slice(0, 10);
const manual = "Use the tools, and then repeat the task. ".repeat(700);
const system = [{ type: "text", text: "Today is " + today + ". " + manual, cache_control: { type: "ephemeral" } }];
const tools = ["run_tests", "ask_others"].map((name) => ({ name, input_schema: { type: "object" } }));

let serverIsUp = false;
const startServer = () => sleep(60).then(() => (serverIsUp = true));

async function askOthers() {
  const start = Date.now();
  const answers = [];
  let longest = 0;
  const ask = async (content) => {
    const asked = Date.now();
    answers.push((await post({ messages: [{ role: "user", content }] })).content.at(-1).text.split(" ")[0]);
    longest = Math.max(longest, Date.now() - asked);
  };
  await Promise.all(["slow 1", "quick", "slow 2"].map(ask));
  return Date.now() - start > 1.5 * longest ? "Too late." : "The first answer was " + answers[0] + ".";
}

const run = {
  run_tests: () => (serverIsUp ? "3 passed in " + Math.random().toFixed(4) + "s" : "Connection refused."),
  ask_others: askOthers,
};

async function main() {
  const messages = [{ role: "user", content: task }];
  startServer();
  for (;;) {
    const { content } = await post({ system, tools, messages, thinking: { type: "adaptive" } });
    const call = content.find(({ type }) => type === "tool_use");
    if (!call) return require("node:fs").writeFileSync("answer", content.at(-1).text);
    const result = { type: "tool_result", tool_use_id: call.id, content: await run[call.name]() };
    messages.push({ role: "assistant", content }, { role: "user", content: [result] });
  }
}
main();
`;

/** Each edit is a text of the source and what replaces it. */
export function agentWith(...edits) {
  const source = edits.reduce((text, [from, to]) => {
    if (!text.includes(from)) throw new Error(`The agent has no ${from}`);
    return text.replace(from, to);
  }, SOURCE);
  return { ...shellAgent('exec node "$BENCHGATE_AGENT_DIR/agent.cjs" "$task"'), "agent/agent.cjs": source };
}

const dayOf = (ms) => Math.floor(ms / 86_400_000);

/** It repeats the task only if it was told today's date and both tools went well. */
export function script({ messages, tools }) {
  const task = messages.find(({ role }) => role === "user").text;
  if (tools.length === 0) return { text: task.startsWith("slow") ? "slow ".repeat(150) : "quick" };
  const results = messages.filter(({ role }) => role === "tool").map(({ text }) => text);
  const reasoning = `So far I have seen: ${results.join(" ")}`;
  const name = ["run_tests", "ask_others"][results.length];
  if (name) return { reasoning, calls: [{ name, input: {} }] };
  const told = Date.parse(`${/Today is (.*?)\. /.exec(messages[0].text)?.[1]} UTC`);
  const isRight = dayOf(told) === dayOf(Date.now()) && /passed.*quick/s.test(results.join());
  return { reasoning, text: isRight ? task : "hm" };
}

export const delayMs = ({ output }) => (output > 100 ? 400 : 100);
