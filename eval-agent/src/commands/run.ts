import { text } from "node:stream/consumers";
import { CONCISE } from "../context/prompts.ts";
import { InputError } from "../errors.ts";
import { runTurn } from "../loop.ts";
import { connect } from "../models/chat.ts";
import { createFile } from "../tools/create-file.ts";
import { grepSearch } from "../tools/grep-search.ts";
import { readFile } from "../tools/read-file.ts";
import { replaceStringInFile } from "../tools/replace-string-in-file.ts";
import { runInTerminal } from "../tools/run-in-terminal.ts";
import { openWorkspace } from "../workspace/workspace.ts";

export async function run(words: string[], model: string | undefined): Promise<number> {
  if (!model) throw new InputError("Name a model with --model or BENCHGATE_MODEL.");
  const prompt = words.join(" ") || (await text(process.stdin));
  if (!prompt.trim()) throw new InputError("Give a prompt as an argument or on standard input.");
  const agent = {
    model: connect(model.replace(/^openai\//, "")),
    system: CONCISE,
    tools: [readFile, replaceStringInFile, createFile, grepSearch, runInTerminal],
    workspace: openWorkspace(process.cwd()),
    messages: [],
  };
  const { signal } = new AbortController();
  const exit = await runTurn(agent, prompt, { signal, onText: (part) => process.stdout.write(part) });
  process.stdout.write("\n");
  if (exit !== "done") console.error(`Stopped: ${exit}`);
  return exit === "done" ? 0 : 1;
}
