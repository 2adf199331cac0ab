/** Where each answered call is entered: the caps, the measures, the recording, and what later requests may refer to. */
import { type Budget, createBudget } from "./budget.ts";
import { type Call, seenOf } from "./call.ts";
import type { SessionOptions, SessionReport } from "./gateway.ts";
import { createHistory, type History } from "./history.ts";
import { createLedger } from "./ledger.ts";
import { estimatedUsage, type Pricer } from "./prices.ts";
import type { Part, Usage } from "./protocols/protocol.ts";
import { createRecorder, type RecordedCall } from "./replay/recording.ts";
import type { Target } from "./settings.ts";

type Answered = Omit<RecordedCall, "seen" | "atMs">;

export interface Books {
  budget: Budget;
  history: History;
  /** Notes a request, so that the transcript ends with it if no answer follows. */
  open(call: Call): void;
  /** `paid` is absent for a replayed call. */
  enter(call: Call, answered: Answered, paid?: Usage): void;
  /** Counts a call without recording it, as one that broke off must not be replayed. */
  count(call: Call, answered: Pick<Answered, "reply" | "usage" | "firstTokenMs">, paid?: Usage): void;
  /** A rejected request costs no tokens, so the token limit alone does not bound the memory that requests fill. */
  isFull(): boolean;
  close(): Promise<Omit<SessionReport, "fault" | "replayed" | "refusals">>;
}

const MAX_RECORDED = 64 * 2 ** 20;

export function createBooks(options: SessionOptions, targets: Target[], price: Pricer): Books {
  const budget = createBudget(options.limits, options.allowanceUsd);
  const history = createHistory();
  const recorder = createRecorder(options.places ?? {});
  const isPriced = targets.every((target) => price(target, estimatedUsage(0, 0)).priced);
  const ledger = createLedger(options.model, isPriced);
  let unanswered: Part[] = [];

  const count: Books["count"] = ({ target, protocol, prompt }, { reply, usage, firstTokenMs }, paid) => {
    const answer = protocol.answer(reply);
    const cost = price(target, usage, answer);
    budget.charge(cost, paid && (paid === usage ? cost : price(target, paid, answer)));
    const parts = protocol.work === "generates" ? prompt.parts : undefined;
    ledger.add({ model: target.name, parts, answer, usage, cost, firstTokenMs, replayed: !paid });
    if (parts === unanswered) unanswered = [];
    if (paid) options.spent?.(budget.paid);
  };

  return {
    budget,
    history,
    open({ protocol, prompt }) {
      if (protocol.work === "generates") unanswered = prompt.parts;
    },
    enter(call, answered, paid) {
      const { protocol, body, link, atMs } = call;
      recorder.add({ ...answered, seen: seenOf(call), atMs });
      if (answered.failure || protocol.work === "counts") return;
      count(call, answered, paid);
      const stored = body.store !== false;
      if (protocol.endpoint === "responses" && (stored || link))
        history.remember(call.expanded, answered.reply, stored && paid !== undefined);
    },
    count,
    isFull: () => recorder.size > MAX_RECORDED,
    async close() {
      ledger.addUnanswered(unanswered);
      const recording = recorder.size > 0 ? await recorder.bytes() : undefined;
      return { ...ledger.report(), paid: budget.paid, recording };
    },
  };
}
