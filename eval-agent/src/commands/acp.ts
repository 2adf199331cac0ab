/** The Agent Client Protocol over standard input and output, for editors and for Benchgate. */
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { UsageError } from "../errors.ts";
import { IDENTITY } from "../identity.ts";
import { type AgentSession, closeSession, modeOf, openSession, prompt, setMode } from "../session.ts";
import { type AgentSettings, inBenchgate } from "../settings.ts";
import { describeExit, type Exit } from "../turn.ts";
import { editorTurn, historyOf, promptOf, serversOf } from "./acp-translate.ts";
import { stopSignal } from "./signals.ts";

const STOP_REASONS: Record<Exit["name"], acp.StopReason | undefined> = {
  done: "end_turn",
  cancelled: "cancelled",
  "tool-call-limit": "max_turn_requests",
  "output-limit": "max_tokens",
  "context-limit": "max_tokens",
  refused: "refusal",
  "stopped-by-hook": "end_turn",
  "model-error": undefined,
};

interface EditorSession {
  session: AgentSession;
  /** Both are set by the turn that is under way. */
  cancel?: AbortController;
  turn?: Promise<unknown>;
  /** The tools that the user has allowed for the whole session. */
  allowed: Set<string>;
}

export async function main(settings: AgentSettings): Promise<number> {
  const sessions = new Map<string, EditorSession>();
  const stream = acp.ndJsonStream(
    Writable.toWeb(process.stdout),
    Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>,
  );
  const connection = appOf(settings, sessions).connect(stream);
  stopSignal().addEventListener("abort", () => connection.close());
  await connection.closed;
  await Promise.all([...sessions.values()].map(close));
  return 0;
}

function appOf(settings: AgentSettings, sessions: Map<string, EditorSession>): acp.AgentApp {
  function find(id: string): EditorSession {
    const open = sessions.get(id);
    if (!open) throw new UsageError(`There is no session ${id}.`);
    return open;
  }

  async function open({ cwd, mcpServers }: acp.NewSessionRequest, resume?: string): Promise<AgentSession> {
    const options = { mayPause: !inBenchgate(), editorServers: serversOf(mcpServers) };
    const session = await openSession(cwd, { ...settings, resume }, options);
    sessions.set(session.conversation.id, { session, allowed: new Set() });
    return session;
  }

  return acp
    .agent({ name: IDENTITY.name })
    .onRequest("initialize", () => ({
      protocolVersion: acp.PROTOCOL_VERSION,
      agentInfo: IDENTITY,
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { embeddedContext: true },
        mcpCapabilities: { http: true, sse: true },
      },
    }))
    .onRequest("session/new", ({ params }) =>
      reportingUsageErrors(async () => {
        const session = await open(params);
        return { sessionId: session.conversation.id, modes: modesOf(session) };
      }),
    )
    .onRequest("session/load", ({ params, client }) =>
      reportingUsageErrors(async () => {
        const { sessionId } = params;
        if (sessions.has(sessionId)) await close(find(sessionId));
        const session = await open(params, sessionId);
        for (const update of historyOf(session.conversation.messages))
          await client.notify("session/update", { sessionId, update });
        return { modes: modesOf(session) };
      }),
    )
    .onRequest("session/set_mode", ({ params }) =>
      reportingUsageErrors(async () => setMode(find(params.sessionId).session, params.modeId)),
    )
    .onRequest("session/prompt", (context) =>
      reportingUsageErrors(() => runPrompt(find(context.params.sessionId), context)),
    )
    .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.cancel?.abort());
}

async function runPrompt(
  open: EditorSession,
  { params, client, signal }: acp.AgentRequestContext<acp.PromptRequest>,
): Promise<acp.PromptResponse> {
  const { session } = open;
  const { sessionId } = params;
  if (open.cancel) throw new UsageError("This session is in the middle of a turn. Wait for it or cancel it.");
  const { text, openFiles } = promptOf(params.prompt, session.root);
  const modeBefore = modeOf(session);
  open.cancel = new AbortController();
  const turn = editorTurn(client, sessionId, open.allowed, AbortSignal.any([signal, open.cancel.signal]));
  const running = prompt(session, text, turn, openFiles).finally(() => {
    open.cancel = undefined;
  });
  open.turn = running;
  const exit = await running;
  if (modeOf(session) !== modeBefore) {
    const update = { sessionUpdate: "current_mode_update", currentModeId: modeOf(session).name } as const;
    await client.notify("session/update", { sessionId, update });
  }
  const stopReason = STOP_REASONS[exit.name];
  if (!stopReason) throw acp.RequestError.internalError({ exit: exit.name }, describeExit(exit));
  return { stopReason, _meta: { exit: exit.name } };
}

function modesOf(session: AgentSession): acp.SessionModeState {
  const availableModes = session.modes.map(({ name: id, title = id, description }) => ({
    id,
    name: title,
    description,
  }));
  return { currentModeId: modeOf(session).name, availableModes };
}

async function close({ session, cancel, turn }: EditorSession): Promise<void> {
  cancel?.abort();
  await Promise.allSettled([turn]);
  await closeSession(session);
}

/** Passes on the message of a UsageError, which the SDK would report as a bare "Internal error". */
async function reportingUsageErrors<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof UsageError ? acp.RequestError.invalidParams(undefined, error.message) : error;
  }
}
