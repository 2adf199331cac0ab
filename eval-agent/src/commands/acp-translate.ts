/** Translates between the agent's events and messages and those of the Agent Client Protocol. */
import { randomUUID } from "node:crypto";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import type * as acp from "@agentclientprotocol/sdk";
import { argumentsOf, type Message, type ToolCall, type ToolMessage } from "../conversation.ts";
import type { McpServer } from "../customise/mcp-config.ts";
import { untilAborted } from "../tools/call.ts";
import { unwrapCall } from "../tools/tool-search.ts";
import { type AgentEvent, describeExit, type TurnIo } from "../turn.ts";

const PERMISSIONS: acp.PermissionOption[] = [
  { optionId: "once", name: "Allow", kind: "allow_once" },
  { optionId: "always", name: "Allow for this session", kind: "allow_always" },
  { optionId: "reject", name: "Reject", kind: "reject_once" },
];

export function editorTurn(
  client: acp.AgentContext,
  sessionId: string,
  allowed: Set<string>,
  signal: AbortSignal,
): TurnIo {
  let messageId = randomUUID();
  let isStreamingText = false;
  return {
    signal,
    emit(event) {
      // Each stretch of text gets a new id, so that a client can tell it from an earlier warning or broken reply.
      if (event.type === "text" && !event.subagent && !isStreamingText) messageId = randomUUID();
      isStreamingText = event.type === "text";
      const update = updateOf(event);
      if (update?.sessionUpdate === "agent_message_chunk") update.messageId = messageId;
      // A failure means that the editor has gone, which also aborts the signal.
      if (update) client.notify("session/update", { sessionId, update }).catch(() => {});
    },
    async confirm(question, call) {
      if (call && allowed.has(call.name)) return true;
      const toolCall = { toolCallId: call?.id ?? "trust", title: question };
      const request = { sessionId, toolCall, options: PERMISSIONS };
      const asking: Promise<acp.RequestPermissionResponse> = client.request("session/request_permission", request);
      const answer = await untilAborted(asking, signal).catch(() => undefined);
      const choice = answer?.outcome.outcome === "selected" ? answer.outcome.optionId : "reject";
      if (call && choice === "always") allowed.add(call.name);
      return choice === "once" || choice === "always";
    },
  };
}

function updateOf(event: AgentEvent): acp.SessionUpdate | undefined {
  if (event.type === "call") return callUpdate(event.call, event.kind);
  if (event.type === "result") return resultUpdate(event.result);
  if (event.type === "warning") return chunk("agent_message_chunk", `Warning: ${event.text}\n\n`);
  if (event.subagent) return undefined;
  if (event.type === "text") return chunk("agent_message_chunk", event.text);
  if (event.type !== "exit" || event.exit.name !== "stopped-by-hook") return undefined;
  return chunk("agent_message_chunk", `\n\nStopped (${describeExit(event.exit)}).`);
}

export function historyOf(messages: Message[]): acp.SessionUpdate[] {
  return messages.flatMap((message) => {
    if (message.role === "user") return message.prompt ? chunk("user_message_chunk", message.prompt) : [];
    if (message.role === "tool") return [callUpdate(unwrapCall(message.call), "other"), resultUpdate(message)];
    return message.text ? chunk("agent_message_chunk", message.text) : [];
  });
}

function chunk(sessionUpdate: "agent_message_chunk" | "user_message_chunk", text: string): acp.SessionUpdate {
  return { sessionUpdate, content: { type: "text", text } };
}

function callUpdate(call: ToolCall, kind: acp.ToolKind): acp.SessionUpdate {
  const { id: toolCallId, name } = call;
  const rawInput = argumentsOf(call);
  const subject = rawInput.filePath ?? rawInput.command ?? rawInput.query;
  const title = typeof subject === "string" ? `${name} ${subject}` : name;
  return { sessionUpdate: "tool_call", toolCallId, name, title, kind, status: "in_progress", rawInput };
}

function resultUpdate({ call, text, failed }: ToolMessage): acp.SessionUpdate {
  return {
    sessionUpdate: "tool_call_update",
    toolCallId: call.id,
    status: failed ? "failed" : "completed",
    content: [{ type: "content", content: { type: "text", text } }],
  };
}

/** The files that an editor links or embeds are the ones that the user has open. */
export function promptOf(blocks: acp.ContentBlock[], root: string): { text: string; openFiles: string[] } {
  const openFiles = new Set<string>();
  const nameOf = (uri: string): string => {
    if (!uri.startsWith("file:")) return uri;
    const path = relative(root, fileURLToPath(uri));
    openFiles.add(path);
    return path;
  };
  const parts = blocks.flatMap((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "resource_link") return nameOf(block.uri);
    if (block.type !== "resource" || !("text" in block.resource)) return [];
    return `<file path=${JSON.stringify(nameOf(block.resource.uri))}>\n${block.resource.text}\n</file>`;
  });
  return { text: parts.join("\n"), openFiles: [...openFiles] };
}

export function serversOf(servers: acp.McpServer[]): Record<string, McpServer> {
  const byName = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  return Object.fromEntries(
    servers.map((server) => [
      server.name,
      "url" in server
        ? { type: server.type, url: server.url, headers: byName(server.headers) }
        : { command: server.command, args: server.args, env: byName(server.env) },
    ]),
  );
}
