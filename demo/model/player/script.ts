/**
 * The script that plays a suite. Like a model it remembers nothing and cannot tell who is calling: each reply comes from
 * the conversation and from fresh random draws. So a conversation can be replayed up to any point, and go on from there.
 */
import { digestOf } from "../../../src/util/digest.ts";
import type { Script, ScriptedCall, ScriptedConversation, ScriptedReply } from "../provider/conversation.ts";
import { recognise, replay, roundsIn, type Sighting, summaryOf } from "./history.ts";
import type { Play } from "./plays.ts";
import { toolkitOf } from "./toolkit.ts";
import { delegatedWork, workThrough } from "./work.ts";

const OPENINGS = ["I will look around first.", "Let me see what is there.", "First, the relevant code.", "On it."];
const ASKS_FOR_SUMMARY = /<notice>\s*Summarise the conversation/;
const THOUGHT = "Which step comes next, and what should its result look like? ";

/** Thinking costs tokens and saves mistakes, up to a point. The figures are made up. */
const EFFORTS: Record<string, { thoughts: number; mistakes: number }> = {
  none: { thoughts: 0, mistakes: 3 },
  minimal: { thoughts: 1, mistakes: 2.5 },
  low: { thoughts: 2, mistakes: 1.75 },
  medium: { thoughts: 6, mistakes: 1 },
  high: { thoughts: 16, mistakes: 0.5 },
  xhigh: { thoughts: 40, mistakes: 0.5 },
  max: { thoughts: 80, mistakes: 0.5 },
};

export function suiteScript(plays: Play[], seed: number, mistakeRate: number): Script {
  const drawn = new Map<string, number>();
  /** Each topic has its own stream, so the order in which tasks arrive does not change what each is dealt. */
  const draw = (topic: string): number => {
    const count = (drawn.get(topic) ?? 0) + 1;
    drawn.set(topic, count);
    return uniform(`${seed} ${topic} ${count}`);
  };

  return (conversation) => {
    const { messages, tools } = conversation;
    const { thoughts, mistakes } = EFFORTS[conversation.effort ?? ""] ?? { thoughts: 0, mistakes: 1 };
    const errand = delegatedWork(messages.find(({ role }) => role === "user")?.text ?? "", toolkitOf(tools));
    if (errand) return replyOf(replay(errand, roundsIn(messages)).next);
    const sighting = recognise(plays, messages);
    if (sighting && ASKS_FOR_SUMMARY.test(messages.at(-1)?.text ?? "")) return { text: summaryOf(sighting) };
    if (!sighting || tools.length === 0) return { text: "OK." };

    const { name } = sighting.play;
    const [right, wrong] = [follow(sighting, "right", conversation), follow(sighting, "wrong", conversation)];
    const atFork = right.faithful && wrong.faithful && JSON.stringify(right.next) !== JSON.stringify(wrong.next);
    const errs = atFork ? draw(name) < chanceOfMistake(name, mistakeRate, mistakes) : wrong.faithful;
    const isOpening = !messages.some(({ role }) => role === "assistant");
    return {
      text: isOpening ? OPENINGS[Math.floor(draw(`opening ${name}`) * OPENINGS.length)] : undefined,
      reasoning: THOUGHT.repeat(thoughts),
      ...replyOf((errs ? wrong : right).next),
    };
  };
}

function uniform(text: string): number {
  return Number.parseInt(digestOf(text).slice(0, 12), 16) / 2 ** 48;
}

/** Tasks differ in difficulty, as real ones do, around a mean of `rate`. Effort scales the odds, so 0 and 1 stay certain. */
function chanceOfMistake(task: string, rate: number, odds: number): number {
  const chance = rate + (2 * uniform(task) - 1) * Math.min(rate, 1 - rate);
  return (chance * odds) / (chance * odds + 1 - chance);
}

function follow(
  { play, turns }: Sighting,
  way: "right" | "wrong",
  { tools }: ScriptedConversation,
): ReturnType<typeof replay> {
  const kit = toolkitOf(tools);
  const replays = turns.map(({ index, rounds }) => replay(workThrough(play[way][index] ?? { moves: [] }, kit), rounds));
  return { next: replays.at(-1)?.next ?? "", faithful: replays.every(({ faithful }) => faithful) };
}

function replyOf(next: ScriptedCall[] | string): ScriptedReply {
  return typeof next === "string" ? { text: next } : { calls: next };
}
