import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { startProvider } from "../../demo/model/provider/provider.ts";
import { scratch } from "../../test/support/scratch.ts";
import { closeSession, openSession, prompt } from "../src/session.ts";
import { withDefaults } from "../src/settings.ts";

export const CLI = join(import.meta.dirname, "../dist/cli.js");

export const call = (name, input = {}) => ({ calls: [{ name, input }] });

export function providerVariables(url) {
  return {
    OPENAI_BASE_URL: `${url}/v1`,
    ANTHROPIC_BASE_URL: url,
    GOOGLE_GEMINI_BASE_URL: url,
    OPENAI_API_KEY: "key",
    ANTHROPIC_API_KEY: "key",
    GEMINI_API_KEY: "key",
  };
}

export function useVariables(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** The strict provider, giving `replies` in order and then "Done.". A reply, or `replies`, may be a function. */
export async function scripted(replies = [], options = {}) {
  const exchanges = [];
  const queue = Array.isArray(replies) ? [...replies] : undefined;
  const script = (conversation) => {
    const reply = queue ? (queue.shift() ?? { text: "Done." }) : replies;
    return typeof reply === "function" ? reply(conversation) : reply;
  };
  const provider = await startProvider({ apiKey: "key", script, onAnswer: (one) => exchanges.push(one), ...options });
  onTestFinished(() => provider.close());
  return { provider, exchanges, variables: providerVariables(provider.url) };
}

/** A session in this process, in a new workspace. `answer` is the user's reply to every question. */
export async function harness({
  files = {},
  replies,
  provider,
  answer = false,
  root = scratch(files),
  ...choices
} = {}) {
  const model = await scripted(replies, provider);
  useVariables(model.variables);
  const settings = withDefaults({ model: "openai/scripted", sandboxed: true, stateDir: scratch(), ...choices });
  const session = await openSession(root, settings, { mayPause: true });
  onTestFinished(() => closeSession(session));
  const events = [];
  const questions = [];
  const confirm = async (question) => questions.push(question) > 0 && answer;
  const ofType = (type) => events.filter((event) => event.type === type);
  return {
    ...model,
    root,
    session,
    settings,
    questions,
    ofType,
    ask: (words = "Go.", signal = new AbortController().signal) =>
      prompt(session, words, { signal, confirm, emit: (event) => events.push(event) }),
    results: () => ofType("result").map(({ result }) => result.text),
    warnings: () => ofType("warning").map((warning) => warning.text),
    read: (path) => readFileSync(join(root, path), "utf8"),
    /** What the model saw last. */
    seen: () => model.exchanges.at(-1).conversation,
    offered: () => model.exchanges.at(-1).conversation.tools.map(({ name }) => name),
  };
}

/** Starts the built command with no variable of this machine's but PATH. */
export function start(words, cwd, variables = {}) {
  const env = { PATH: process.env.PATH, HOME: scratch(), BENCHGATE_MODEL: "scripted", ...variables };
  const child = spawn(process.execPath, [CLI, ...words], { cwd, env });
  onTestFinished(() => child.kill());
  return child;
}

export async function cli(words, cwd, variables, input = "") {
  const child = start(words, cwd, variables);
  child.stdin.on("error", () => {}).end(input);
  const closed = new Promise((resolve) => child.on("close", resolve));
  const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
  return { stdout, stderr, code };
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // A killed process whose parent has gone may stay a zombie in a container.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** An extension module with `count` tools, which together are large enough to be deferred. */
export function manyTools(count = 30) {
  const filler = Array.from({ length: count }, (_, at) => [
    `ledger_${at}`,
    `Reconcile ledger ${at} against the accounts of the quarter.`,
  ]);
  const tools = [["forecast", "Tell the weather that is expected in a city."], ...filler].map(
    ([name, description]) =>
      `{ name: "${name}", description: "${description}", invoke: ({ city }) => "Rain in " + city,
         inputSchema: { type: "object", properties: { city: { type: "string" } }, required: ["city"] } }`,
  );
  return { ".github/extensions/office.mjs": `export default [${tools.join(",")}];` };
}
