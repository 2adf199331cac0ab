/** Listeners that watch a turn and change nothing in it. */
import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { AgentEvent, TurnIo } from "./agent.ts";
import { withoutReasoning } from "./conversation.ts";
import { messageOf, UsageError } from "./errors.ts";
import { describeMiss } from "./models/cache.ts";
import type { AgentSettings } from "./settings.ts";

export type Observer = (event: AgentEvent) => void;

/** The same turn, also seen by `always` and by the observers that the settings ask for. */
export async function observed(
  { root, settings }: { root: string; settings: AgentSettings },
  turn: TurnIo,
  always: Observer,
): Promise<TurnIo> {
  const observers = [turn.emit, always];
  if (settings.debugLog) observers.push(debugLog(settings.debugLog));
  if (settings.diagnostics) observers.push(cacheDiagnostics());
  const { events, assignment, stateDir } = settings;
  if (events && assignment) {
    const { recorder } = await import("./live/recorder.ts");
    observers.push(recorder({ root, events, assignment, stateDir }, turn));
  }
  const emit: Observer = (event) => {
    for (const observer of observers) observer(event);
  };
  return { ...turn, emit };
}

/** Opens a file for appending JSON Lines. A bad path is found here, before anything is spent. */
export function jsonLines(file: string): (value: object) => void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, "", { mode: 0o600 });
  } catch (error) {
    throw new UsageError(`${file} cannot be written: ${messageOf(error)}`);
  }
  return (value) => appendFileSync(file, `${JSON.stringify(value)}\n`);
}

function debugLog(file: string): Observer {
  const append = jsonLines(file);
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
    console.error(
      [`Cache: ${rate}% of ${total.input} input tokens were hits, in ${total.requests} requests.`, ...misses].join(
        "\n",
      ),
    );
  };
}
