/** A suite, and an agent for it that keeps its workspace in memory. A sandbox would change no token count. */
import { request } from "undici";

export type Variant = "base" | "refactor" | "chance" | "tool" | "broken" | "prompt";

/** One agent on one task, with the draws that decide what it meets. */
export interface Attempt {
  variant: Variant;
  /** `create_file` cuts its file short. */
  corrupts: boolean;
  /** The call, from 0, whose request holds something that no mask covers. */
  oddCall?: number;
}

type Files = Record<string, string>;

export interface MadeTask {
  prompt: string;
  addsFile: boolean;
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

/** Tasks of one to four edits. A fifth also add a file, at a random step, which takes `create_file`. */
export function makeTasks(count: number, random: () => number): MadeTask[] {
  return Array.from({ length: count }, (_, number) => makeTask(number, number < count / 5, random));
}

function makeTask(number: number, addsFile: boolean, random: () => number): MadeTask {
  const below = (limit: number): number => Math.floor(random() * limit);
  const paths = Array.from({ length: 1 + below(4) }, (_, index) => `part-${2 * index + 1}.js`);
  const filler = "// The rates are kept in one table.\n".repeat(2 + below(28));
  const files = (rateOf: (path: string) => number): Files =>
    Object.fromEntries(paths.map((path) => [path, `${filler}export const rate = scaled(${rateOf(path)});\n`]));
  const added = addsFile ? { [`part-${2 * below(paths.length + 1)}.js`]: "export const unit = 100;\n" } : {};
  const slip = paths[below(paths.length)];
  return {
    prompt: `Raise the rates of table ${number} to two.`,
    addsFile,
    workspace: files(() => 1),
    solution: { ...files(() => 2), ...added },
    wrong: { ...files((path) => (path === slip ? 3 : 2)), ...added },
  };
}

function useTool({ variant, corrupts }: Attempt, files: Files, name: string, input: Files): string {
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
  files[filePath] = corrupts ? content.slice(0, -3) : content;
  return variant === "tool" || variant === "broken" ? `Wrote ${files[filePath].length} bytes.` : `Created ${filePath}.`;
}

/** Whether the agent solves the task. */
export async function runAgent(url: string, model: string, attempt: Attempt, task: MadeTask): Promise<boolean> {
  const { prompt, workspace, solution } = task;
  const files = { ...workspace };
  const messages: Message[] = [
    { role: "system", content: `You are a ${attempt.variant === "prompt" ? "careful" : "coding"} agent.` },
    { role: "user", content: prompt },
  ];
  for (let calls = 0; ; calls++) {
    const last = messages.at(-1);
    if (last && calls === attempt.oddCall) last.content += "\n(The disk was slow.)";
    const body = JSON.stringify({ model, messages, tools: TOOLS });
    const response = await request(`${url}/v1/chat/completions`, { method: "POST", body });
    const message = ((await response.body.json()) as { choices?: { message: Message }[] }).choices?.[0]?.message;
    if (!message?.tool_calls?.length) return Object.entries(solution).every(([path, text]) => files[path] === text);
    messages.push(message);
    for (const { id, function: call } of message.tool_calls)
      messages.push({
        role: "tool",
        tool_call_id: id,
        content: useTool(attempt, files, call.name, JSON.parse(call.arguments)),
      });
  }
}
