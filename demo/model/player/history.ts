/** Reads back from a conversation which task it is about and how far the work has come. */
import { digestOfValue } from "../../../src/util/digest.ts";
import type { ScriptedCall, ScriptedMessage } from "../provider/conversation.ts";
import type { KnownTask } from "./known-tasks.ts";
import type { CallResult, ToolSteps } from "./work.ts";

const FAILED_RESULT = /^\W*(error\b|apply_patch verification failed)/i;

interface Round {
  /** A short digest of the round's calls. */
  digest: string;
  results: CallResult[];
}

export interface RecognisedTask {
  task: KnownTask;
  /** The turns that the conversation still holds, each with what followed its prompt. */
  turns: { index: number; rounds: Round[] }[];
}

function digestOfCalls(calls: ScriptedCall[]): string {
  return digestOfValue(calls.map(({ name, input }) => [name, input])).slice(0, 8);
}

export function roundsIn(messages: ScriptedMessage[]): Round[] {
  return messages.flatMap((message, at) => {
    if (message.role !== "assistant" || message.calls.length === 0) return [];
    const later = messages.slice(at).filter((other) => other.role === "tool");
    const results = message.calls.map(({ id }) => {
      const { text = "", failed = false } = later.find(({ callId }) => callId === id) ?? {};
      return { text, failed: failed || FAILED_RESULT.test(text) };
    });
    return [{ digest: digestOfCalls(message.calls), results }];
  });
}

function collapseSpaces(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** Where each prompt is, in order. One message may hold several, when a later turn repeats what was asked before. */
function promptsIn(asked: string[], prompts: string[]): { index: number; at: number; length: number }[] {
  const unread = [...asked];
  return prompts.flatMap((written, index) => {
    // Agents have their own uses for a leading @name, and some rewrite it.
    const prompt = collapseSpaces(written.replace(/^@\S+/, ""));
    const at = unread.findIndex((text) => text.includes(prompt));
    const text = unread[at];
    if (text === undefined) return [];
    unread.fill("", 0, at)[at] = text.slice(text.indexOf(prompt) + prompt.length);
    return [{ index, at, length: prompt.length }];
  });
}

/** Finds the task whose prompts account for the most text, so that a prompt which contains another task's wins. */
export function recognise(tasks: KnownTask[], messages: ScriptedMessage[]): RecognisedTask | undefined {
  const asked = messages.map(({ role, text }) => (role === "user" ? collapseSpaces(text) : ""));
  const candidates = tasks.map((task) => {
    const found = promptsIn(asked, task.prompts);
    return { task, found, length: found.reduce((sum, { length }) => sum + length, 0) };
  });
  const [best] = candidates.sort((a, b) => b.length - a.length);
  if (!best?.length) return undefined;
  const turns = best.found.map(({ index, at }, position) => ({
    index,
    rounds: withSummarised(roundsIn(messages.slice(at, best.found[position + 1]?.at)), index, asked),
  }));
  return { task: best.task, turns };
}

/** A summary from which the latest turn can be resumed. A `!` marks a round that failed. */
export function summaryOf({ turns }: RecognisedTask): string {
  const { index = 0, rounds = [] } = turns.at(-1) ?? {};
  const digests = rounds.map(({ digest, results }) => (results.some(({ failed }) => failed) ? `${digest}!` : digest));
  return `Rounds so far in turn ${index + 1}: ${digests.join(" ")}.`;
}

/** Puts the rounds that a summary lists before those that were kept. The two may overlap. */
function withSummarised(kept: Round[], turn: number, asked: string[]): Round[] {
  const [, listed = ""] = new RegExp(`Rounds so far in turn ${turn + 1}: ([\\w! ]*)\\.`).exec(asked.join("\n")) ?? [];
  const summarised = (listed.match(/\S+/g) ?? []).map((word) => ({
    digest: word.replace("!", ""),
    results: [{ text: "", failed: word.endsWith("!"), forgotten: true }],
  }));
  const overlap = summarised.findIndex((_, from) =>
    summarised.slice(from).every(({ digest }, at) => digest === kept[at]?.digest),
  );
  return [...summarised.slice(0, overlap < 0 ? undefined : overlap), ...kept];
}

/** Feeds `work` the earlier rounds and returns what comes next. `matches` says whether it made the same calls. */
export function resumeWork(work: ToolSteps, rounds: Round[]): { next: ScriptedCall[] | string; matches: boolean } {
  let step = work.next([]);
  let matches = true;
  for (const { digest, results } of rounds) {
    matches &&= !step.done && digest === digestOfCalls(step.value);
    if (!step.done) step = work.next(results);
  }
  return { next: step.value, matches };
}
