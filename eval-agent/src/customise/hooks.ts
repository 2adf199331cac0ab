/** Hooks in VS Code's format. A hook reads JSON on standard input, and answers with JSON or with exit code 2. */
import { resolve } from "node:path";
import * as z from "zod";
import { messageOf } from "../errors.ts";
import { Halt, type TurnIo } from "../turn.ts";
import { runShell } from "../workspace/shell.ts";
import { readJson } from "./config-file.ts";
import { HOOK_EVENTS, type HookCommand, type HookEvent, type HookOutcome, type Hooks } from "./hook-events.ts";

/** Copilot's files, which VS Code also reads, use lower camel case and these names. Some events never happen here. */
const OTHER_NAMES: Record<string, HookEvent | undefined> = {
  userpromptsubmitted: "UserPromptSubmit",
  agentstop: "Stop",
  sessionend: undefined,
  erroroccurred: undefined,
};

/** Enough for a linter or quick tests, without letting a stuck hook hold up the turn for long. */
const DEFAULT_TIMEOUT_S = 30;

const optionalText = z.string().optional();
const commandSchema = z
  .object({
    type: z.literal("command"),
    command: optionalText,
    linux: optionalText,
    osx: optionalText,
    bash: optionalText,
    windows: optionalText,
    powershell: optionalText,
    cwd: z.string().default("."),
    env: z.record(z.string(), z.coerce.string()).default({}),
    timeout: z.number().positive().optional(),
    timeoutSec: z.number().positive().optional(),
  })
  .refine(
    (hook) => hook.command ?? hook.linux ?? hook.osx ?? hook.bash ?? hook.windows ?? hook.powershell,
    'give it a "command"',
  );

export const hooksSchema: z.ZodType<HookCommand[]> = z
  .record(z.string(), z.array(commandSchema))
  .transform((hooks, { issues }) =>
    Object.entries(hooks).flatMap(([name, entries]) => {
      const lower = name.toLowerCase();
      const event = HOOK_EVENTS.find((known) => known.toLowerCase() === lower) ?? OTHER_NAMES[lower];
      if (!event && !(lower in OTHER_NAMES)) {
        issues.push({ code: "custom", input: name, path: [name], message: `use one of ${HOOK_EVENTS.join(", ")}` });
      }
      return entries.flatMap(({ cwd, env, timeout, timeoutSec, ...hook }) => {
        const command = (process.platform === "darwin" ? hook.osx : hook.linux) ?? hook.bash ?? hook.command;
        const timeoutMs = 1000 * (timeout ?? timeoutSec ?? DEFAULT_TIMEOUT_S);
        return event && command ? { event, command, cwd, env, timeoutMs } : [];
      });
    }),
  );

const decision = { decision: optionalText, reason: optionalText };
const answerSchema = z.object({
  ...decision,
  continue: z.boolean().optional(),
  stopReason: optionalText,
  systemMessage: optionalText,
  hookSpecificOutput: z
    .object({
      ...decision,
      permissionDecision: z.enum(["allow", "ask", "deny"]).optional(),
      permissionDecisionReason: optionalText,
      updatedInput: z.unknown().optional(),
      additionalContext: optionalText,
    })
    .default({}),
});
type HookAnswer = z.infer<typeof answerSchema>;

export function readHooks(root: string, file: string): HookCommand[] {
  return readJson(root, file, z.object({ hooks: hooksSchema })).hooks;
}

export function hooksOf(
  commands: HookCommand[],
  session: { cwd: string; sessionId: string; transcript_path: string },
): Hooks {
  return async (event, facts, turn) => {
    const common = { ...session, timestamp: new Date().toISOString(), hookEventName: event };
    // VS Code has spelt these two fields both ways.
    const input = { ...common, hook_event_name: event, session_id: session.sessionId, ...facts };
    const outcome: HookOutcome = { context: [] };
    for (const hook of commands) {
      if (hook.event !== event || (hook.subagent && hook.subagent !== facts.agent_type)) continue;
      const answer = await runHook(hook, session.cwd, JSON.stringify(input), turn);
      if (answer) merge(outcome, answer, turn);
    }
    return outcome;
  };
}

/** A hook that fails, other than by exit code 2, only causes a warning. */
async function runHook(
  hook: HookCommand,
  root: string,
  stdin: string,
  { signal, emit }: TurnIo,
): Promise<HookAnswer | undefined> {
  try {
    const options = { cwd: resolve(root, hook.cwd), env: hook.env, waitMs: hook.timeoutMs, stdin, signal };
    const { stdout, stderr, code } = await runShell(hook.command, options);
    if (code === 2) return { decision: "block", reason: stderr.trim() || stdout.trim(), hookSpecificOutput: {} };
    if (code !== 0) throw new Error(code === undefined ? "it ran out of time" : `exit code ${code}. ${stderr.trim()}`);
    return stdout.trimStart().startsWith("{") ? answerSchema.parse(JSON.parse(stdout)) : undefined;
  } catch (error) {
    signal.throwIfAborted();
    emit({ type: "warning", text: `The ${hook.event} hook "${hook.command}" failed: ${messageOf(error)}` });
    return undefined;
  }
}

function merge(outcome: HookOutcome, answer: HookAnswer, turn: TurnIo): void {
  const specific = answer.hookSpecificOutput;
  if (answer.systemMessage) turn.emit({ type: "warning", text: answer.systemMessage });
  if (answer.continue === false) throw new Halt("stopped-by-hook", answer.stopReason);
  if (specific.additionalContext) outcome.context.push(specific.additionalContext);
  outcome.updatedInput = specific.updatedInput ?? outcome.updatedInput;
  if (specific.permissionDecision === "deny" || specific.decision === "block" || answer.decision === "block") {
    const reason = specific.permissionDecisionReason || specific.reason || answer.reason || "It gave no reason.";
    outcome.blocked = outcome.blocked ? `${outcome.blocked}\n${reason}` : reason;
  } else if (outcome.permission !== "ask") outcome.permission = specific.permissionDecision ?? outcome.permission;
}
