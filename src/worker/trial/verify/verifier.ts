import { existsSync, writeFileSync } from "node:fs";
import { removeTree } from "../../sandbox/folders.ts";
import type { Mount, Ran, SandboxInstance } from "../../sandbox/sandbox.ts";
import { scratchFolder } from "../../sandbox/scratch.ts";
import { outputOf } from "../endings.ts";
import type { AgentOutput, TaskRun, TrialResources, Verification } from "../scene.ts";
import { workspaceMount } from "../workspace/setup.ts";
import { copyTree, readInside } from "../workspace/tree.ts";
import { failedAssertions } from "./assertions.ts";
import { installNodeTest } from "./node-test.ts";
import { expectReceipt } from "./receipt.ts";
import { restore } from "./restore.ts";

const DEFAULT_VERIFY_TIMEOUT_S = 300;
const NO_RECEIPT =
  "\n[The verifier exited with 0 but wrote no valid receipt, so its tests did not all run and pass.]\n";

/** Where a verifier finds what Benchgate gives it, when that is not in its HOME. */
export const NOTES = "/benchgate/notes";

interface Evidence extends AgentOutput {
  workspace: string;
  /** The files that the agent started with. */
  original: string;
  /** The task's own tests, which may not exist. */
  tests: string;
}

type Run = (env: Record<string, string>) => Promise<Ran>;

export async function verify(
  workshop: TrialResources,
  exercise: TaskRun,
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
  { sandbox, copies }: TrialResources,
  { task: { spec }, limits }: TaskRun,
  script: string,
  { workspace, original, tests, ...account }: Evidence,
  signal: AbortSignal,
): Promise<Verification> {
  for (const path of spec.restore ?? []) await restore(path, { original, workspace, owner: sandbox.owner, signal });
  if (existsSync(tests)) {
    await removeTree(`${workspace}/tests`);
    await copyTree(tests, `${workspace}/tests`, signal);
  }
  const mount = workspaceMount(workspace);
  const notes = spec.receipt ? { host: scratchFolder(), at: NOTES } : undefined;
  let cell: SandboxInstance | undefined;
  try {
    const opened = await sandbox.open({ mounts: notes ? [mount, notes] : [mount], limits, needs: spec.needs });
    cell = opened;
    const timeoutS = spec.verifyTimeout ?? DEFAULT_VERIFY_TIMEOUT_S;
    const run: Run = (env) => opened.run({ script, cwd: opened.pathOf(mount), env, timeoutS, signal });
    return await (notes ? byReceipt(cell, notes, account, run) : byExitCode(cell, account, run));
  } finally {
    await cell?.close(copies.discard);
    if (notes) copies.discard(notes.host);
  }
}

async function byExitCode(
  { home, env: { HOME } }: SandboxInstance,
  account: AgentOutput,
  run: Run,
): Promise<Verification> {
  const ran = await run({ ...writeAccount(account, { host: home, at: HOME }), BENCHGATE_SCORE: `${HOME}/score` });
  return { passed: ran.exitCode === 0, score: readNumber(home, "score"), output: outputOf("verifier", ran) };
}

/** `notes` is mounted read-only, so that code under test can rewrite neither the reply, the transcript nor the runner. */
async function byReceipt(cell: SandboxInstance, notes: Mount, account: AgentOutput, run: Run): Promise<Verification> {
  const at = cell.pathOf(notes);
  installNodeTest(`${notes.host}/bin`);
  const receipt = expectReceipt(cell);
  const ran = await run({
    ...writeAccount(account, { ...notes, at }),
    ...receipt.env,
    PATH: `${at}/bin:${cell.env.PATH}`,
  });
  const given = receipt.read();
  const output = outputOf("verifier", ran) + (ran.exitCode === 0 && !given ? NO_RECEIPT : "");
  return { passed: ran.exitCode === 0 && given !== undefined, score: given?.score, output };
}

/** Writes the transcript and the reply into a folder of the verifier's, and gives the variables that name them. */
export function writeAccount({ transcript, reply }: AgentOutput, { host, at }: Mount): Record<string, string> {
  writeFileSync(`${host}/transcript.json`, JSON.stringify(transcript));
  writeFileSync(`${host}/reply.txt`, reply);
  return { BENCHGATE_TRANSCRIPT: `${at}/transcript.json`, BENCHGATE_REPLY: `${at}/reply.txt` };
}

/** The one finite number that a file holds. */
export function readNumber(folder: string, name: string): number | undefined {
  const text = readInside(folder, name, 1024)?.toString().trim();
  return text && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
