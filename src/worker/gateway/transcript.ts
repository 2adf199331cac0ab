/** A trial's answered calls, as its measures and its transcript. */
import { randomUUID } from "node:crypto";
import type { Transcript, TranscriptStep } from "../../domain/transcript.ts";
import { latestVersions, type Measures, type ModelVersion } from "../../domain/trial.ts";
import type { Cost } from "./prices.ts";
import { type ConversationPart, type ModelAnswer, plainText, type TokenUsage } from "./protocols/protocol.ts";

export interface AnsweredCall {
  /** `provider/model`. */
  model: string;
  /** The protocol's path. */
  endpoint: string;
  /** Absent for embeddings, which count in the totals and are no step of the conversation. */
  parts?: ConversationPart[];
  answer: ModelAnswer;
  usage: TokenUsage;
  cost: Cost;
  firstTokenMs: number;
  replayed: boolean;
}

export interface Ledger {
  add(entry: AnsweredCall): void;
  /** Tells what a request said that no answer followed. */
  addUnanswered(parts: ConversationPart[]): void;
  report(): { measures: Measures; modelVersion?: string; versions: ModelVersion[]; transcript?: Transcript };
}

const ATIF_VERSION = "ATIF-v1.8";

export function createLedger(model: string | undefined, isPriced: boolean): Ledger {
  const entries: Omit<AnsweredCall, "parts">[] = [];
  const firstTokenMs: number[] = [];
  const steps = createSteps();
  return {
    add({ parts, ...entry }) {
      entries.push(entry);
      if (!parts) return;
      firstTokenMs.push(entry.firstTokenMs);
      steps.hear(parts);
      steps.answer(entry);
    },
    addUnanswered: steps.hear,
    report() {
      const sum = (read: (entry: AnsweredCall) => number): number => entries.reduce((n, entry) => n + read(entry), 0);
      const priced = entries.length > 0 ? entries.every(({ cost }) => cost.priced) : isPriced;
      const costUsd = priced ? sum(({ cost }) => cost.usd) : undefined;
      const medianMs = firstTokenMs.toSorted((a, b) => a - b)[firstTokenMs.length >> 1];
      return {
        measures: {
          tokens: sum(({ cost }) => cost.tokens),
          costUsd,
          modelCalls: entries.length,
          toolCalls: sum(({ answer }) => answer.toolCalls.length),
          firstTokenS: medianMs === undefined ? undefined : medianMs / 1000,
        },
        modelVersion: entries.findLast((entry) => entry.model === model && entry.answer.version)?.answer.version,
        versions: latestVersions(
          entries.map(({ model, endpoint, answer }) => ({ model, endpoint, version: answer.version })),
        ),
        transcript:
          steps.all.length === 0
            ? undefined
            : {
                schema_version: ATIF_VERSION,
                session_id: randomUUID(),
                agent: { name: "agent", version: "unknown", model_name: model },
                steps: steps.all,
                final_metrics: {
                  total_prompt_tokens: sum(({ usage }) => usage.input),
                  total_completion_tokens: sum(({ usage }) => usage.output),
                  total_cached_tokens: sum(({ usage }) => usage.cached),
                  total_cost_usd: costUsd,
                  total_steps: steps.all.length,
                  extra: {
                    cache_write_tokens: sum(({ usage }) => usage.written),
                    reasoning_tokens: sum(({ usage }) => usage.reasoning),
                  },
                },
              },
      };
    },
  };
}

/** The model's steps come from its answers, never from what the agent says that it answered. */
function createSteps(): {
  all: TranscriptStep[];
  hear(parts: ConversationPart[]): void;
  answer(entry: AnsweredCall): void;
} {
  const all: TranscriptStep[] = [];
  const texts = new Map<string, number>();
  const heard = new Map<string, number>();
  const open: { step: TranscriptStep; id: string; named: boolean }[] = [];

  function numberOf(text: string): number {
    if (!texts.has(text)) texts.set(text, texts.size);
    return texts.get(text) ?? 0;
  }

  function observe(content: string, callId: string | undefined): void {
    const exact = open.findLastIndex(({ id }) => id === callId);
    const index = exact >= 0 ? exact : open.findIndex(({ named }) => !named);
    const [call] = index >= 0 ? open.splice(index, 1) : [];
    if (!call) return void all.push({ step_id: all.length + 1, source: "user", message: content });
    call.step.observation ??= { results: [] };
    call.step.observation.results.push({ source_call_id: call.id, content });
  }

  return {
    all,
    hear(parts) {
      const counts = new Map<string, number>();
      for (const { role, value, callId } of parts) {
        if (role === "assistant") continue;
        const message = plainText(value);
        const key = `${role} ${callId} ${numberOf(message)}`;
        const count = (counts.get(key) ?? 0) + 1;
        counts.set(key, count);
        if (count <= (heard.get(key) ?? 0)) continue;
        heard.set(key, count);
        if (role === "tool") observe(message, callId);
        else all.push({ step_id: all.length + 1, source: role, message });
      }
    },
    answer({ answer, usage, cost, replayed }) {
      const step_id = all.length + 1;
      const calls = answer.toolCalls.map(({ id, name, input }, index) => ({
        tool_call_id: id || `call_${step_id}_${index}`,
        function_name: name,
        arguments: input,
      }));
      const step: TranscriptStep = {
        step_id,
        source: "agent",
        message: answer.text,
        model_name: answer.version || undefined,
        reasoning_content: answer.reasoning || undefined,
        tool_calls: calls.length > 0 ? calls : undefined,
        metrics: {
          prompt_tokens: usage.input,
          completion_tokens: usage.output,
          cached_tokens: usage.cached,
          cost_usd: cost.priced ? cost.usd : undefined,
          extra: { cache_write_tokens: usage.written, reasoning_tokens: usage.reasoning },
        },
        extra: replayed ? { replayed } : undefined,
      };
      all.push(step);
      for (const [index, call] of calls.entries())
        open.push({ step, id: call.tool_call_id, named: Boolean(answer.toolCalls[index]?.id) });
    },
  };
}
