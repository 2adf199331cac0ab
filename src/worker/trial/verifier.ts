import { chmodSync, existsSync, lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { removeTree } from "../sandbox/folders.ts";
import type { Mount } from "../sandbox/sandbox.ts";
import { failedAssertions } from "./assertions.ts";
import { outputOf } from "./endings.ts";
import type { Account, Exercise, Verification, Workshop } from "./scene.ts";
import { workspaceMount } from "./setup.ts";
import { copyTree, readInside } from "./tree.ts";

const DEFAULT_VERIFY_TIMEOUT_S = 300;

interface Evidence extends Account {
  workspace: string;
  /** The task's own tests, which may not exist. */
  tests: string;
}

/** Makes the workspace a folder that can be entered again, whatever the agent did to it. */
export async function reclaim(workspace: string): Promise<void> {
  if (!lstatSync(workspace, { throwIfNoEntry: false })?.isDirectory()) {
    await removeTree(workspace);
    mkdirSync(workspace);
  }
  chmodSync(workspace, 0o755);
}

export async function verify(
  workshop: Workshop,
  exercise: Exercise,
  evidence: Evidence,
  signal: AbortSignal,
): Promise<Verification> {
  const { assertions = [], verify: script } = exercise.task.spec;
  const failed = failedAssertions(evidence.workspace, evidence.reply, assertions).map(
    (why) => `Assertion failed: ${why}\n`,
  );
  const ran = script ? await runVerifier(workshop, exercise, script, evidence, signal) : { passed: true, output: "" };
  return { ...ran, passed: ran.passed && failed.length === 0, output: ran.output + failed.join("") };
}

async function runVerifier(
  { sandbox, copies }: Workshop,
  { task, limits }: Exercise,
  script: string,
  { workspace, tests, ...account }: Evidence,
  signal: AbortSignal,
): Promise<Verification> {
  if (existsSync(tests)) {
    await removeTree(`${workspace}/tests`);
    await copyTree(tests, `${workspace}/tests`, signal);
  }
  const mount = workspaceMount(workspace);
  const cell = await sandbox.open({ mounts: [mount], limits, needs: task.spec.needs });
  try {
    const env = {
      ...writeAccount(account, { host: cell.home, at: cell.env.HOME }),
      BENCHGATE_SCORE: `${cell.env.HOME}/score`,
    };
    const timeoutS = task.spec.verifyTimeout ?? DEFAULT_VERIFY_TIMEOUT_S;
    const ran = await cell.run({ script, cwd: cell.pathOf(mount), env, timeoutS, signal });
    return { passed: ran.exitCode === 0, score: readNumber(cell.home, "score"), output: outputOf("verifier", ran) };
  } finally {
    await cell.close(copies.discard);
  }
}

/** Writes the transcript and the reply into a folder of the verifier's, and gives the variables that name them. */
export function writeAccount({ transcript, reply }: Account, { host, at }: Mount): Record<string, string> {
  writeFileSync(`${host}/transcript.json`, JSON.stringify(transcript));
  writeFileSync(`${host}/reply.txt`, reply);
  return { BENCHGATE_TRANSCRIPT: `${at}/transcript.json`, BENCHGATE_REPLY: `${at}/reply.txt` };
}

/** The one finite number that a file holds. */
export function readNumber(folder: string, name: string): number | undefined {
  const text = readInside(folder, name, 1024)?.toString().trim();
  return text && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
