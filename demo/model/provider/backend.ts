/** What HTTP and WebSocket requests share: the key check, faults, running the script, the cache and the totals. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../src/util/errors.ts";
import { accountOf, type ProviderAccount } from "./account.ts";
import { type Balance, checkCredit, OutOfCredit } from "./balance.ts";
import { faultCounter, type ProviderControls, type ProviderTotals, type ScheduledOutage } from "./controls.ts";
import {
  type BilledUsage,
  inputText,
  type Script,
  type ScriptedAnswer,
  type ScriptedConversation,
} from "./conversation.ts";
import { createPromptCache } from "./prompt-cache.ts";
import { type AcceptedRequest, type HttpRequest, ProviderError, type Vendor } from "./protocol.ts";
import { tokensOf } from "./tokens.ts";

export interface BackendOptions {
  script: Script;
  /** The only key that is accepted, over every protocol. It stands for the account. */
  apiKey: string;
  /** A prompt of more tokens is refused. Default: 1,000,000. */
  contextTokens?: number;
  /** How long an answer takes to start. */
  delayMs?(usage: BilledUsage): number;
  onAnswer?(exchange: ModelExchange): void;
}

export interface ModelExchange extends ReceivedRequest {
  conversation: ScriptedConversation;
  answer: ScriptedAnswer;
}

export interface ReceivedRequest {
  /** The path of an HTTP request, or `websocket`. */
  route: string;
  /** The size of the request as it was sent. */
  bytes: number;
}

export interface ProviderBackend {
  /** Returns the key's account, or throws the vendor's error for a wrong key. */
  checkKey(vendor: Vendor, request: Omit<HttpRequest, "body">): ProviderAccount;
  /** Counts a request, and throws if it falls in an outage. */
  checkOutage(): void;
  answer(accepted: AcceptedRequest, account: ProviderAccount, received: ReceivedRequest): Promise<ScriptedAnswer>;
  /** Counts a stream, and says whether it is to be cut off. */
  dropsStream(): boolean;
  /** Counts a request that ends in an error. A script that throws is the provider's own failure. */
  refuse(error: unknown): ProviderError;
  now(): number;
  controls: ProviderControls;
}

export function createBackend({
  script,
  apiKey,
  contextTokens = 1_000_000,
  delayMs,
  onAnswer,
}: BackendOptions): ProviderBackend {
  const nothing = { input: 0, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, billedInput: 0, output: 0, reasoning: 0 };
  const totals: ProviderTotals = { ...nothing, requests: 0, refused: 0, bytes: 0 };
  const rejections: string[] = [];
  let key = apiKey;
  let clock = 0;
  let outage: ScheduledOutage | undefined;
  let fails = faultCounter();
  let drops = faultCounter();
  let refusesFlex = faultCounter();
  let balance: Balance | undefined;
  let version: string | undefined;
  const usePrompt = createPromptCache(() => clock);
  const count = (more: Partial<ProviderTotals>): void => {
    for (const [name, amount] of Object.entries(more)) totals[name as keyof ProviderTotals] += amount;
    if (balance) balance.tokens -= (more.input ?? 0) + (more.output ?? 0);
  };

  return {
    checkKey(vendor, request) {
      if (vendor.keyOf(request) !== key) throw vendor.wrongKey;
      return accountOf(key);
    },
    checkOutage() {
      if (!outage || !fails()) return;
      const message = outage.status === 429 ? "Rate limit reached." : "The service is unavailable.";
      throw Object.assign(new ProviderError(message, outage.status), { retryAfterS: outage.retryAfterS });
    },
    async answer({ conversation, blocks, cache, skipsScript, maxOutput, isFlex }, account, { route, bytes }) {
      if (isFlex && refusesFlex()) throw new ProviderError("Resource Unavailable", 429, "resource_unavailable");
      const size = blocks.reduce((sum, { text }) => sum + tokensOf(text), 0);
      if (size > contextTokens)
        throw new ProviderError(
          `prompt is too long: ${size} tokens > ${contextTokens} maximum`,
          400,
          "context_length_exceeded",
        );
      if (balance) checkCredit(balance, size, skipsScript ? 0 : maxOutput);
      const { text = "", reasoning = "", calls = [], iterations = [] } = skipsScript ? {} : await script(conversation);
      const written = [reasoning, text, ...calls.map((call) => `${call.name}\n${inputText(call)}`)];
      const usage: BilledUsage = {
        ...usePrompt(blocks, { ...cache, scope: `${account.id} ${cache.scope}` }),
        output: written.reduce((sum, part) => sum + tokensOf(part), 0),
        reasoning: tokensOf(reasoning),
      };
      count({ ...usage, requests: 1, bytes });
      for (const { input, output } of iterations) count({ input, billedInput: input, output });
      const id = account.newId();
      const answer = {
        id,
        model: version ?? conversation.model,
        createdS: Math.floor(Date.now() / 1000),
        text,
        reasoning,
        calls: calls.map((call, at) => ({ ...call, id: `${id}${at}` })),
        usage,
        iterations,
      };
      onAnswer?.({ conversation, answer, route, bytes });
      if (delayMs) await sleep(delayMs(usage), undefined, { ref: false });
      return answer;
    },
    dropsStream: () => drops(),
    refuse(error) {
      const refusal = error instanceof ProviderError ? error : new ProviderError(messageOf(error), 500);
      totals.refused += 1;
      if (refusal.status === 400 && !(refusal instanceof OutOfCredit)) rejections.push(refusal.message);
      return refusal;
    },
    now: () => clock,
    controls: {
      totals: () => ({ ...totals }),
      rejections: () => [...rejections],
      fail(next) {
        outage = next;
        fails = faultCounter(next);
      },
      refuseFlex(schedule) {
        refusesFlex = faultCounter(schedule);
      },
      dropStreams(schedule) {
        drops = faultCounter(schedule);
      },
      setBalance(next) {
        balance = next && { ...next };
      },
      setModelVersion(next) {
        version = next;
      },
      useKey(next) {
        key = next;
      },
      advance(ms) {
        clock += ms;
      },
    },
  };
}
