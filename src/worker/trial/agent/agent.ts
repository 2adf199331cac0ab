/** The agent's part of a trial, from its environment to its end. */

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Ending } from "../../../domain/ending.ts";
import type { TrialSpec } from "../../../domain/job.ts";
import type { GatewaySession, Stop } from "../../gateway/gateway.ts";
import { outputOf } from "../endings.ts";
import type { TaskEnvironment } from "../scene.ts";
import { driverFor } from "./turns.ts";

export interface AgentRun {
  /** Absent when the gateway ended the agent for a fault. */
  ending?: Ending;
  exitCode?: number;
  output: string;
  /** Standard output or, under the Agent Client Protocol, the last message. Of the last turn only. */
  reply: Buffer;
  durationS: number;
}

/** `agentDir` is the build, as commands in the scene see it. */
export async function runAgent(
  spec: TrialSpec,
  scene: TaskEnvironment,
  agentDir: string,
  session: GatewaySession,
  signal: AbortSignal,
): Promise<AgentRun> {
  const { cell, cwd } = scene;
  const env = environmentOf(spec, scene, agentDir, session);
  writeFiles(cell.home, spec.agent.files, { ...cell.env, ...env, PWD: cwd });
  const drive = await driverFor(spec.agent.protocol);

  const stop = new AbortController();
  void session.stopped.then((reason) => stop.abort(reason));
  session.startClock(spec.task.spec.timeout);
  const command = { script: spec.agent.run, cwd, env, stop: stop.signal, signal };
  let durationS = 0;
  const ran = await scene.play(async (prompts, timeoutS) => {
    const part = await drive(cell, { ...command, timeoutS }, prompts);
    durationS = session.elapsedS(part.endedAtMs);
    return part;
  });

  const ending = ran.ending === "stopped" ? (stop.signal.reason as Stop) : ran.ending;
  const output = outputOf("agent", ending === "fault" ? ran : { ...ran, ending });
  const { exitCode, reply = Buffer.alloc(0) } = ran;
  return { ending: ending === "fault" ? undefined : ending, exitCode, output, reply, durationS };
}

/** Benchgate's own variables come last, so that nothing in a policy or task points an agent away from the gateway. */
function environmentOf(
  { agent }: TrialSpec,
  scene: TaskEnvironment,
  agentDir: string,
  session: GatewaySession,
): Record<string, string> {
  const { cell } = scene;
  const given = { ...scene.env, ...agent.env };
  return {
    ...given,
    PATH: `${agentDir}/node_modules/.bin:${given.PATH ?? cell.env.PATH}`,
    BENCHGATE_AGENT_DIR: agentDir,
    ...(cell.gatewayUrl && session.environment(cell.gatewayUrl)),
  };
}

/** Only the agent's own variables are expanded. Any other `${…}` is left for the agent to read. */
function writeFiles(home: string, files: Record<string, string>, env: Record<string, string>): void {
  const expand = (whole: string, name: string): string => (Object.hasOwn(env, name) ? String(env[name]) : whole);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text.replace(/\$\{(\w+)\}/g, expand));
  }
}
