/** A small coding agent. The benchmark bundles it once for each variant. */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { json } from "node:stream/consumers";

export type Variant = "base" | "refactor" | "chance" | "tool" | "broken" | "prompt";

declare const VARIANT: Variant;

/** The share of the `chance` variant's requests that hold something that no mask covers. */
const ODD_CALLS = 0.001;

interface ChatTurn {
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

function useTool(name: string, input: Record<string, string>): string {
  const { filePath = "", query = "", oldString = "", newString = "", content = "" } = input;
  const paths = readdirSync(".").filter((path) => path.endsWith(".js"));
  const read = (path: string): string => (paths.includes(path) ? readFileSync(path, "utf8") : "Error: no such file");
  if (name === "read_file") return read(filePath);
  if (name === "grep_search") return paths.filter((path) => read(path).includes(query)).join("\n");
  if (name === "run_in_terminal") return `${paths.join("\n")}\nWall time: ${Math.random().toFixed(3)} seconds`;
  if (name === "replace_string_in_file") {
    writeFileSync(filePath, read(filePath).replace(oldString, newString));
    return `Edited ${filePath}.`;
  }
  const written = VARIANT === "broken" && Math.random() < 0.5 ? content.slice(0, -3) : content;
  writeFileSync(filePath, written);
  return VARIANT === "tool" || VARIANT === "broken" ? `Wrote ${written.length} bytes.` : `Created ${filePath}.`;
}

function complete(messages: ChatTurn[]): Promise<{ choices: { message: ChatTurn }[] }> {
  const { OPENAI_BASE_URL, BENCHGATE_MODEL } = process.env;
  return new Promise((resolve) =>
    request(`${OPENAI_BASE_URL}/chat/completions`, { method: "POST" }, (response) =>
      resolve(json(response) as ReturnType<typeof complete>),
    ).end(JSON.stringify({ model: BENCHGATE_MODEL, messages, tools: TOOLS })),
  );
}

const messages: ChatTurn[] = [
  { role: "system", content: `You are a ${VARIANT === "prompt" ? "careful" : "coding"} agent.` },
  { role: "user", content: readFileSync(0, "utf8") },
];
for (;;) {
  const last = messages.at(-1);
  if (last && VARIANT === "chance" && Math.random() < ODD_CALLS) last.content += "\n(The disk was slow.)";
  const message = (await complete(messages)).choices[0]?.message;
  if (!message?.tool_calls?.length) break;
  messages.push(message);
  for (const { id, function: call } of message.tool_calls)
    messages.push({ role: "tool", tool_call_id: id, content: useTool(call.name, JSON.parse(call.arguments)) });
}
