/**
 * A suite, and an agent for it that keeps its workspace in memory. It calls the real gateway over HTTP but starts no
 * process, so that thousands of trials take seconds. A sandbox would change no token count.
 */
import { randomInt } from "node:crypto";
import { readFile } from "node:fs/promises";
import { request } from "undici";
import type { JobContext, TrialReport, TrialSpec } from "../src/domain/job.ts";
import type { Gateway } from "../src/worker/gateway/gateway.ts";
import type { Workshop } from "../src/worker/jobs.ts";

/** `oracle` calls no model. Assessing it is the cheapest way to get base's trials stored. */
export const VARIANTS = ["base", "oracle", "refactor", "chance", "tool", "broken", "prompt"] as const;
export type Variant = (typeof VARIANTS)[number];

type Files = Record<string, string>;

export interface MadeTask {
  prompt: string;
  workspace: Files;
  solution: Files;
  wrong: Files;
}

interface Message {
  role: string;
  content: string | null;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

const TOOLS = Object.entries({
  grep_search: ["query"],
  read_file: ["filePath"],
  replace_string_in_file: ["filePath", "oldString", "newString"],
  create_file: ["filePath", "content"],
  run_in_terminal: ["command"],
}).map(([name, required]) => {
  const properties = Object.fromEntries(required.map((key) => [key, { type: "string" }]));
  return { type: "function", function: { name, parameters: { type: "object", properties, required } } };
});

/** Tasks of one to four edits. A random fifth also add a file, at a random step, which takes `create_file`. */
export function makeTasks(count: number): Map<string, MadeTask> {
  const order = Array.from({ length: count }, (_, index) => index).sort(() => Math.random() - 0.5);
  return new Map(order.map((number, rank) => [`task-${number}`, makeTask(number, rank < count / 5)]));
}

function makeTask(number: number, addsFile: boolean): MadeTask {
  const paths = Array.from({ length: randomInt(1, 5) }, (_, index) => `part-${2 * index + 1}.js`);
  const filler = "// The rates are kept in one table.\n".repeat(randomInt(2, 30));
  const files = (rateOf: (path: string) => number): Files =>
    Object.fromEntries(paths.map((path) => [path, `${filler}export const rate = scaled(${rateOf(path)});\n`]));
  const added = addsFile ? { [`part-${2 * randomInt(paths.length + 1)}.js`]: "export const unit = 100;\n" } : {};
  const slip = paths[randomInt(paths.length)];
  return {
    prompt: `Raise the rates of table ${number} to two.`,
    workspace: files(() => 1),
    solution: { ...files(() => 2), ...added },
    wrong: { ...files((path) => (path === slip ? 3 : 2)), ...added },
  };
}

function useTool(variant: Variant, files: Files, name: string, input: Files): string {
  const { filePath = "", query = "", oldString = "", newString = "", content = "" } = input;
  if (name === "read_file") return files[filePath] ?? "Error: no such file";
  if (name === "grep_search")
    return Object.keys(files)
      .filter((path) => files[path]?.includes(query))
      .join("\n");
  if (name === "run_in_terminal")
    return `${Object.keys(files).join("\n")}\nWall time: ${Math.random().toFixed(3)} seconds`;
  if (name === "replace_string_in_file") {
    files[filePath] = files[filePath]?.replace(oldString, newString) ?? "";
    return `Edited ${filePath}.`;
  }
  files[filePath] = variant === "broken" && Math.random() < 0.5 ? content.slice(0, -3) : content;
  return variant === "tool" || variant === "broken" ? `Wrote ${files[filePath].length} bytes.` : `Created ${filePath}.`;
}

async function runAgent(
  url: string,
  model: string | undefined,
  variant: Variant,
  { prompt, workspace }: MadeTask,
): Promise<Files> {
  const files = { ...workspace };
  const messages: Message[] = [
    { role: "system", content: `You are a ${variant === "prompt" ? "careful" : "coding"} agent.` },
    { role: "user", content: prompt },
  ];
  for (;;) {
    const last = messages.at(-1);
    if (last && variant === "chance" && Math.random() < 0.001) last.content += "\n(The disk was slow.)";
    const body = JSON.stringify({ model, messages, tools: TOOLS });
    const response = await request(`${url}/v1/chat/completions`, { method: "POST", body });
    const message = ((await response.body.json()) as { choices?: { message: Message }[] }).choices?.[0]?.message;
    if (!message?.tool_calls?.length) return files;
    messages.push(message);
    for (const { id, function: call } of message.tool_calls)
      messages.push({
        role: "tool",
        tool_call_id: id,
        content: useTool(variant, files, call.name, JSON.parse(call.arguments)),
      });
  }
}

/** A commit is its own build, and names its variant in a line `variant: NAME`. */
export function inMemoryWorkshop(
  gateway: Gateway,
  providers: Record<string, string>,
  tasks: Map<string, MadeTask>,
): Workshop {
  async function runTrial(spec: TrialSpec, { blobs }: JobContext): Promise<TrialReport> {
    const read = async (digest: string): Promise<Buffer> => readFile(await blobs.path(digest));
    const build = await read(spec.build);
    const variant = VARIANTS.find((name) => build.includes(`variant: ${name}`));
    const task = tasks.get(spec.task.name);
    if (!variant || !task) throw new Error(`No variant in the build, or no task ${spec.task.name}`);
    const replay = spec.replay && { ...spec.replay, recording: await read(spec.replay.recording) };
    const session = await gateway.open({ ...spec, replay });
    const files = variant === "oracle" ? task.solution : await runAgent(session.url ?? "", spec.model, variant, task);
    const { recording, transcript: _unread, refusals, ...wire } = await session.close();
    const passed = Object.entries(task.solution).every(([path, text]) => files[path] === text);
    return {
      result: { ...wire, outcome: wire.fault ? "error" : passed ? "passed" : "failed", ending: "exited", exitCode: 0 },
      detail: { diff: "", agentOutput: refusals.join("\n"), verifierOutput: "" },
      recording: recording && (await blobs.put(recording)),
    };
  }

  return {
    host: { sandbox: "none", platform: "memory", nodeMajor: 0, providers },
    unmetNeeds: async () => [],
    runBuild: async ({ source }) => ({ outcome: "built", build: { digest: source }, log: "", deniedHosts: [] }),
    runTrial,
    backoff: () => ({}),
    hold() {},
    async close() {},
  };
}
