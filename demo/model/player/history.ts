/** Reads back from a conversation which task it is about and how far the work has come. */
import { digestOfValue } from "../../../src/util/digest.ts";
import type { ScriptedCall, ScriptedMessage } from "../provider/conversation.ts";
import type { Play } from "./plays.ts";
import type { Result, ToolSteps } from "./work.ts";

const FAILED_RESULT = /^\W*(error\b|apply_patch verification failed)/i;

interface Round {
  /** Equal for equal calls. */
  mark: string;
  results: Result[];
}

export interface Sighting {
  play: Play;
  /** The turns that the conversation still holds, each with what followed its prompt. */
  turns: { index: number; rounds: Round[] }[];
}

function markOf(calls: ScriptedCall[]): string {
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
    return [{ mark: markOf(message.calls), results }];
  });
}

function squeezed(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** Where each prompt is, in order. One message may hold several, when a later turn repeats what was asked before. */
function promptsIn(asked: string[], prompts: string[]): { index: number; at: number; weight: number }[] {
  const unread = [...asked];
  return prompts.flatMap((written, index) => {
    // Agents have their own uses for a leading @name, and some rewrite it.
    const prompt = squeezed(written.replace(/^@\S+/, ""));
    const at = unread.findIndex((text) => text.includes(prompt));
    const text = unread[at];
    if (text === undefined) return [];
    unread.fill("", 0, at)[at] = text.slice(text.indexOf(prompt) + prompt.length);
    return [{ index, at, weight: prompt.length }];
  });
}

/** Finds the task whose prompts account for the most text, so that a prompt which holds another task's wins. */
export function recognise(plays: Play[], messages: ScriptedMessage[]): Sighting | undefined {
  const asked = messages.map(({ role, text }) => (role === "user" ? squeezed(text) : ""));
  const sightings = plays.map((play) => {
    const found = promptsIn(asked, play.prompts);
    return { play, found, weight: found.reduce((sum, { weight }) => sum + weight, 0) };
  });
  const [best] = sightings.sort((a, b) => b.weight - a.weight);
  if (!best?.weight) return undefined;
  const turns = best.found.map(({ index, at }, position) => ({
    index,
    rounds: withSummarised(roundsIn(messages.slice(at, best.found[position + 1]?.at)), index, asked),
  }));
  return { play: best.play, turns };
}

/** A summary from which the latest turn can be taken up again. A `!` marks a round that failed. */
export function summaryOf({ turns }: Sighting): string {
  const { index = 0, rounds = [] } = turns.at(-1) ?? {};
  const marks = rounds.map(({ mark, results }) => (results.some(({ failed }) => failed) ? `${mark}!` : mark));
  return `Rounds so far in turn ${index + 1}: ${marks.join(" ")}.`;
}

/** An agent may keep its newest rounds beside a summary that covers them too. */
function withSummarised(kept: Round[], turn: number, asked: string[]): Round[] {
  const [, listed = ""] = new RegExp(`Rounds so far in turn ${turn + 1}: ([\\w! ]*)\\.`).exec(asked.join("\n")) ?? [];
  const summarised = (listed.match(/\S+/g) ?? []).map((word) => ({
    mark: word.replace("!", ""),
    results: [{ text: "", failed: word.endsWith("!"), forgotten: true }],
  }));
  const overlap = summarised.findIndex((_, from) =>
    summarised.slice(from).every(({ mark }, at) => mark === kept[at]?.mark),
  );
  return [...summarised.slice(0, overlap < 0 ? undefined : overlap), ...kept];
}

/** Takes `work` through the rounds that have been played. It is `faithful` if it would have made those very calls. */
export function replay(work: ToolSteps, rounds: Round[]): { next: ScriptedCall[] | string; faithful: boolean } {
  let step = work.next([]);
  let faithful = true;
  for (const { mark, results } of rounds) {
    faithful &&= !step.done && mark === markOf(step.value);
    if (!step.done) step = work.next(results);
  }
  return { next: step.value, faithful };
}
