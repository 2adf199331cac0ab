/** Listeners that watch a turn and change nothing in it. */

import { withoutReasoning } from "./conversation.ts";
import { describeMiss } from "./models/cache-misses.ts";
import type { AgentSettings } from "./settings.ts";
import { openJsonLines } from "./state.ts";
import type { Observer, TurnIo } from "./turn.ts";

/** The same turn, also seen by `always` and by the observers that the settings ask for. */
export async function withObservers(
  { root, settings }: { root: string; settings: AgentSettings },
  turn: TurnIo,
  always: Observer,
): Promise<TurnIo> {
  const observers = [turn.emit, always];
  if (settings.debugLog) observers.push(debugLog(settings.debugLog));
  if (settings.diagnostics) observers.push(cacheDiagnostics());
  const { events, assignment, stateDir } = settings;
  if (events && assignment) {
    const { turnEventWriter } = await import("./live/turn-events.ts");
    observers.push(turnEventWriter({ root, events, assignment, stateDir }, turn));
  }
  const emit: Observer = (event) => {
    for (const observer of observers) observer(event);
  };
  return { ...turn, emit };
}

function debugLog(file: string): Observer {
  const append = openJsonLines(file);
  return (event) => {
    if (event.type === "text" || event.type === "edit") return;
    const brief = event.type === "request" && {
      request: { ...event.request, messages: withoutReasoning(event.request.messages) },
    };
    append({ time: new Date().toISOString(), ...event, ...brief });
  };
}

function cacheDiagnostics(): Observer {
  const total = { requests: 0, input: 0, cached: 0 };
  const misses: string[] = [];
  return (event) => {
    if (event.type === "reply") {
      total.requests += 1;
      total.input += event.reply.usage.input;
      total.cached += event.reply.usage.cached;
      if (event.miss) misses.push(`  Request ${total.requests} missed. ${describeMiss(event.miss)}`);
    }
    if (event.type !== "exit" || event.subagent) return;
    const rate = ((100 * total.cached) / (total.input || 1)).toFixed(1);
    const summary = `Cache: ${rate}% of ${total.input} input tokens were hits, in ${total.requests} requests.`;
    console.error([summary, ...misses].join("\n"));
  };
}
