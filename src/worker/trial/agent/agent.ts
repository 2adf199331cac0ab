/** Gives the agent its variables and files, and runs it until it ends or the gateway stops it. */

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Ending } from "../../../domain/ending.ts";
import { outputOf } from "../../../domain/ending.ts";
import type { TrialSpec } from "../../../domain/job.ts";
import type { Stop } from "../../gateway/ending.ts";
import type { GatewaySession } from "../../gateway/session.ts";
import type { TaskEnvironment } from "../environment.ts";
import { converseByCommand } from "./turns.ts";

export interface AgentRun {
  /** Absent when the gateway ended the agent for a fault. */
  ending?: Ending;
  exitCode?: number;
  output: string;
  /** Standard output or, under the Agent Client Protocol, the last message. Of the last turn only. */
  reply: Buffer;
  durationS: number;
}

/** `agentDir` is the build, as commands in the sandbox see it. */
export async function runAgent(
  spec: TrialSpec,
  environment: TaskEnvironment,
  agentDir: string,
  session: GatewaySession,
  signal: AbortSignal,
): Promise<AgentRun> {
  const { instance, cwd } = environment;
  const given = { ...environment.env, ...spec.agent.env };
  // Benchgate's own variables come last, so that nothing in a policy or task points an agent away from the gateway.
  const env = {
    ...given,
    PATH: `${agentDir}/node_modules/.bin:${given.PATH ?? instance.env.PATH}`,
    BENCHGATE_AGENT_DIR: agentDir,
    ...(instance.gatewayUrl && session.environment(instance.gatewayUrl)),
  };
  writeFiles(instance.home, spec.agent.files, { ...instance.env, ...env, PWD: cwd });
  // The protocol's library is slow to load, so only an agent that speaks it loads it, before its clock starts.
  const converse = spec.agent.protocol === "command" ? converseByCommand : (await import("./acp.ts")).converseByAcp;

  const stop = new AbortController();
  void session.stopped.then((reason) => stop.abort(reason));
  session.startClock(spec.task.spec.timeout);
  const command = { script: spec.agent.run, cwd, env, timeoutS: Infinity, signal };
  let durationS = 0;
  const ran = await environment.runAgent(async (prompts, timeoutS) => {
    // A step's own time limit runs on the gateway's clock too, so that no wait counts against it.
    const stopStep = AbortSignal.any([stop.signal, session.deadline(timeoutS)]);
    const conversation = await converse(instance, { ...command, stop: stopStep }, prompts);
    durationS = session.elapsedS(conversation.endedAtMs);
    const ranOut = conversation.ending === "stopped" && !stop.signal.aborted;
    return ranOut ? { ...conversation, ending: "timeout" } : conversation;
  });

  const ending = ran.ending === "stopped" ? (stop.signal.reason as Stop) : ran.ending;
  const output = outputOf("agent", ending === "fault" ? ran : { ...ran, ending });
  const { exitCode, reply = Buffer.alloc(0) } = ran;
  return { ending: ending === "fault" ? undefined : ending, exitCode, output, reply, durationS };
}

/** Only the agent's own variables are expanded. Any other `${…}` is left for the agent to read. */
function writeFiles(home: string, files: Record<string, string>, env: Record<string, string>): void {
  const expand = (whole: string, name: string): string => (Object.hasOwn(env, name) ? String(env[name]) : whole);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text.replace(/\$\{(\w+)\}/g, expand));
  }
}
