/**
 * A conversation is made of turns, and a turn of rounds: the model replies, and its tool calls run.
 * However a turn ends, the exit has a name and every tool call has a result, so the conversation can go on.
 */
import type { LoopAgent } from "./agent.ts";
import { askModel } from "./context/ask-model.ts";
import { changeNotices } from "./context/notices.ts";
import { closeOpenCalls, type Message, withNotices } from "./conversation.ts";
import { callTool } from "./tools/call.ts";
import { type Exit, Halt, type TurnIo } from "./turn.ts";

export async function runTurn(agent: LoopAgent, prompt: string, notices: string[], turn: TurnIo): Promise<Exit> {
  let exit: Exit;
  try {
    const context = await startHooks(agent, prompt, turn);
    agent.conversation.messages.push({ role: "user", text: withNotices(prompt, [...notices, ...context]), prompt });
    exit = await runRounds(agent, turn);
  } catch (error) {
    if (turn.signal.aborted) exit = { name: "cancelled" };
    else if (error instanceof Halt) exit = error.exit;
    else throw error;
  } finally {
    closeOpenCalls(agent.conversation.messages, "The turn ended before this call had a result.");
  }
  turn.emit({ type: "exit", exit });
  return exit;
}

async function runRounds(agent: LoopAgent, turn: TurnIo): Promise<Exit> {
  const { conversation, settings } = agent;
  let callsLeft = settings.maxToolCalls;
  let sentBack = false;
  const spendCall = (): void => {
    turn.signal.throwIfAborted();
    if (callsLeft-- === 0) throw new Halt("tool-call-limit", `The limit is ${settings.maxToolCalls} in one turn.`);
  };

  for (;;) {
    turn.signal.throwIfAborted();
    const newest = conversation.messages.at(-1) as Message;
    newest.text = withNotices(newest.text, changeNotices(agent.workspace));

    const { message, stop } = await askModel(agent, turn);
    if (message.text || message.calls.length > 0) conversation.messages.push(message);
    if (stop !== "complete") return { name: stop };

    for (const call of message.calls) {
      spendCall();
      conversation.messages.push(await callTool(agent, call, turn));
    }
    if (message.calls.length > 0) continue;

    const { blocked } = await agent.hooks(
      agent.subagent ? "SubagentStop" : "Stop",
      { stop_hook_active: sentBack },
      turn,
    );
    if (!blocked) return { name: "done" };
    // Being sent back counts as a call, so that a hook which always blocks cannot keep the turn going for ever.
    spendCall();
    sentBack = true;
    conversation.messages.push({ role: "user", text: withNotices("", [`A hook sent you back to work: ${blocked}`]) });
  }
}

/** Runs the hooks that open a turn, and returns the context that they add. */
async function startHooks(
  { hooks, subagent, conversation }: LoopAgent,
  prompt: string,
  turn: TurnIo,
): Promise<string[]> {
  const isNew = conversation.messages.length === 0;
  const outcomes = [];
  if (isNew) outcomes.push(await hooks(subagent ? "SubagentStart" : "SessionStart", { source: "new" }, turn));
  if (!subagent) outcomes.push(await hooks("UserPromptSubmit", { prompt }, turn));
  for (const { blocked } of outcomes) if (blocked) throw new Halt("stopped-by-hook", blocked);
  return outcomes.flatMap(({ context }) => context);
}
