/** Where each answered call is entered: the caps, the measures, the recording, and what later requests may refer to. */
import { createBudget, type TrialCaps } from "./budget.ts";
import type { ModelCall } from "./call.ts";
import type { SessionOptions, SessionReport } from "./gateway.ts";
import { createHistory, type ResponseHistory } from "./history.ts";
import { estimatedUsage, type Pricer } from "./prices.ts";
import type { ConversationPart } from "./protocols/protocol.ts";
import { createRecorder, type Origin, type RecordedCall } from "./replay/recording.ts";
import type { ReplayedCall } from "./replay/replay.ts";
import { seenOf } from "./replay/seen.ts";
import type { ServedModel } from "./settings.ts";
import { createLedger } from "./transcript.ts";

type Answered = Omit<RecordedCall, "seen" | "atMs" | "prompt">;

export interface Books {
  budget: TrialCaps;
  history: ResponseHistory;
  /** Notes a request, so that the transcript ends with it if no answer follows. */
  open(call: ModelCall): void;
  enterLive(call: ModelCall, answered: Answered): void;
  enterReplayed(call: ModelCall, take: ReplayedCall): void;
  /** Counts a call without recording it, for one that the trial's end cut off. */
  count(call: ModelCall, answered: Answered): void;
  /** Notes whether the call that has just ended gave the agent a whole answer. */
  noteEnd(whole: boolean): void;
  /** A rejected request costs no tokens, so the token limit alone does not bound the memory that requests fill. */
  isFull(): boolean;
  close(origin: Origin): Promise<Omit<SessionReport, "fault" | "replayed" | "refusals">>;
}

const MAX_RECORDED = 64 * 2 ** 20;

export function createBooks(options: SessionOptions, targets: ServedModel[], price: Pricer): Books {
  const budget = createBudget(options.limits, options.allowanceUsd);
  const history = createHistory();
  const recorder = createRecorder();
  const isPriced = targets.every((target) => price(target, estimatedUsage(0, 0)).priced);
  const ledger = createLedger(options.model, isPriced);
  let unanswered: ConversationPart[] = [];
  let lastWasWhole = true;

  function count(
    { target, protocol, prompt }: ModelCall,
    { reply, usage, firstTokenMs }: Answered,
    replayed = false,
  ): void {
    if (protocol.work === "counts") return;
    const answer = protocol.answer(reply);
    const cost = price(target, usage, answer);
    budget.measure(cost);
    const parts = protocol.work === "generates" ? prompt.parts : undefined;
    const endpoint = protocol.path(target.model, false);
    ledger.add({ model: target.name, endpoint, parts, answer, usage, cost, firstTokenMs, replayed });
    if (parts === unanswered) unanswered = [];
  }

  function enter(call: ModelCall, answered: Answered, kept: RecordedCall, replayed: boolean): void {
    const { protocol, body, link } = call;
    recorder.add(kept);
    if (!answered.failure || answered.events.length > 0) count(call, answered, replayed);
    const stored = body.store !== false;
    if (!answered.failure && protocol.endpoint === "responses" && (stored || link))
      history.remember(call.expanded, answered.reply, stored && !replayed);
  }

  return {
    budget,
    history,
    open({ protocol, prompt }) {
      if (protocol.work === "generates") unanswered = prompt.parts;
    },
    enterLive(call, answered) {
      const { protocol, prompt, size, atMs } = call;
      const opens = protocol.work !== "counts" && prompt.parts.every(({ role }) => role !== "assistant");
      const outline = { characters: size.characters, maxOutput: prompt.maxOutput, opens };
      enter(call, answered, { ...answered, seen: seenOf(call), atMs, prompt: outline }, false);
    },
    enterReplayed: (call, { answer, kept }) => enter(call, answer, kept, true),
    count,
    noteEnd(whole) {
      lastWasWhole = whole;
    },
    isFull: () => recorder.size > MAX_RECORDED,
    async close(origin) {
      ledger.addUnanswered(unanswered);
      const recording = recorder.size > 0 ? await recorder.bytes(origin) : undefined;
      return { ...ledger.report(), paid: budget.paid, recording, ...(!lastWasWhole && { unanswered: true }) };
    },
  };
}
