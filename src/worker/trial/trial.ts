/** One build on one task, once. */

import { readFile } from "node:fs/promises";
import { describeEnding, endedNormally } from "../../domain/ending.ts";
import { type JobContext, mostUsdOf, type TrialReport, type TrialSpec } from "../../domain/job.ts";
import { addSpend, type Fault, latestVersions } from "../../domain/trial.ts";
import type { Digest } from "../../util/digest.ts";
import { messageOf } from "../../util/errors.ts";
import type { Gateway, GatewaySession, SessionReport } from "../gateway/gateway.ts";
import { excerptOf } from "../sandbox/process/output.ts";
import { scratchPath } from "../sandbox/scratch.ts";
import { type AgentRun, runAgent } from "./agent/agent.ts";
import { FaultError, faultOf } from "./fault.ts";
import { unpackedBuild } from "./inputs.ts";
import type { TaskEnvironment, TrialResources, Verification } from "./scene.ts";
import { grade, type Judge } from "./verify/judge.ts";
import { heldToThreshold, openScene, silentTranscript } from "./verify/marking.ts";

interface Trial {
  gateway: Gateway;
  spec: TrialSpec;
  context: JobContext;
  /** Filled in step by step, so that a fault loses nothing that was already spent or seen. */
  report: TrialReport;
}

/** Rejects only when it is aborted. */
export async function runTrial(
  workshop: TrialResources,
  gateway: Gateway,
  spec: TrialSpec,
  context: JobContext,
): Promise<TrialReport> {
  const report: TrialReport = {
    result: { outcome: "error", measures: {}, paid: { tokens: 0, usd: 0 } },
    detail: { diff: "", agentOutput: "", verifierOutput: "" },
  };
  try {
    await attempt(workshop, { gateway, spec, context, report });
  } catch (error) {
    context.signal.throwIfAborted();
    if (report.result.outcome === "error") report.result.fault = faultIn(spec, error);
  }
  return report;
}

/** Money that runs out is the budget's end only if the trial was given less than it may need. */
function faultIn(spec: TrialSpec, error: unknown): Fault {
  const fault = faultOf(error);
  return fault.kind === "allowance" && spec.allowanceUsd >= mostUsdOf(spec) ? { ...fault, kind: "judge" } : fault;
}

async function attempt(workshop: TrialResources, trial: Trial): Promise<void> {
  const { spec, context, report } = trial;
  const { task } = spec;
  if (task.spec.rubric && !spec.judge)
    throw new FaultError("judge", `${task.name} has a rubric, so the policy must name a model as \`judge\`.`);
  const build = { host: await unpackedBuild(workshop, spec.build, context), at: "/agent" };
  const gatewaySocket = spec.model || spec.access.models.length ? scratchPath() : undefined;
  const scene = await openScene(workshop, spec, { mounts: [build], gatewaySocket }, context);
  try {
    const reply = await play(trial, scene, scene.cell.pathOf(build), gatewaySocket);
    const verified = await scene.verify({ transcript: report.detail.transcript ?? silentTranscript(task), reply });
    report.detail.verifierOutput = verified.output;
    const { passed, score, output } = heldToThreshold(task.spec, await judged(trial, verified));
    report.detail.verifierOutput = output;
    Object.assign(report.result, { outcome: passed ? "passed" : "failed", score });
  } finally {
    await scene.close();
  }
}

/** Resolves to the agent's whole reply. */
async function play(
  trial: Trial,
  scene: TaskEnvironment,
  agentDir: string,
  socketPath: string | undefined,
): Promise<Buffer> {
  const { spec, context, report } = trial;
  const { HOME, TMPDIR = "/tmp" } = scene.cell.env;
  const places = { workspace: scene.cwd, home: HOME, tmp: TMPDIR, agent: agentDir };
  const session = await openSession(trial, socketPath, HOME === scene.cell.home ? places : undefined);
  let wire: SessionReport;
  let run: AgentRun;
  try {
    run = await runAgent(spec, scene, agentDir, session, context.signal);
    const { output, reply, durationS, ...ended } = run;
    Object.assign(report.result, ended, { measures: { durationS } });
    Object.assign(report.detail, { agentOutput: output, reply: excerptOf(reply) });
  } finally {
    wire = await session.close();
    record(report, wire);
    if (wire.paid.tokens > 0 || wire.paid.usd > 0) context.spent?.(wire.paid);
  }
  context.signal.throwIfAborted();
  if (wire.fault) throw new FaultError(wire.fault.kind, wire.fault.message);
  // The trial has been paid for, and counts without its recording.
  if (wire.recording) report.recording = await context.blobs.put(wire.recording).catch(() => undefined);
  const { diff, firstEditMs } = await scene.changes();
  report.detail.diff = diff;
  if (firstEditMs !== undefined)
    report.result.measures.firstEditS = Math.min(Math.max(0, session.elapsedS(firstEditMs)), run.durationS);
  return run.reply;
}

async function openSession(
  { gateway, spec, context }: Trial,
  socketPath?: string,
  places?: Record<string, string>,
): Promise<GatewaySession> {
  const { model, access, limits, mask, control } = spec;
  const { blobs, signal, spent } = context;
  const read = async (recording: Digest): Promise<Buffer> => readFile(await blobs.path(recording));
  const replay = spec.replay && { ...spec.replay, recording: await read(spec.replay.recording) };
  const allowanceUsd = Math.min(spec.allowanceUsd, limits.usd);
  const terms = { model, access, limits, allowanceUsd, mask, replay, socketPath, places, signal, spent };
  const options = { ...terms, control: control === undefined ? undefined : () => read(control) };
  return gateway.open(options).catch((error) => {
    throw new FaultError("provider", messageOf(error));
  });
}

function record({ result, detail }: TrialReport, wire: SessionReport): void {
  const { measures, paid, modelVersion, versions, replayed, unanswered, transcript, refusals } = wire;
  Object.assign(result, {
    measures: { ...measures, ...result.measures },
    paid,
    modelVersion,
    versions,
    replayed,
    unanswered,
  });
  detail.transcript = transcript;
  detail.agentOutput += refusals.map((refusal) => `\n[Gateway: ${refusal}]`).join("");
}

/** Work that has already failed is not worth the judge's tokens. */
async function judged({ gateway, spec, context, report }: Trial, verified: Verification): Promise<Verification> {
  if (!spec.task.spec.rubric || !spec.judge || !verified.passed) return verified;
  const { result, detail } = report;
  const badEnding = endedNormally(result) ? undefined : `The agent ${describeEnding(result)}.`;
  const work = { diff: detail.diff, answer: detail.reply ?? "", ending: badEnding };
  const judge: Judge = {
    gateway,
    model: spec.judge,
    signal: context.signal,
    leftUsd: () => spec.allowanceUsd - addSpend(result.paid, result.judgePaid).usd,
    pay(charged) {
      result.judgePaid = addSpend(charged, result.judgePaid);
      context.spent?.(addSpend(result.paid, result.judgePaid));
    },
    answered(version) {
      result.versions = latestVersions([...(result.versions ?? []), version]);
    },
  };
  const { score, reason } = await grade(judge, spec.task.spec, work);
  return { passed: true, score, output: `${verified.output}\n[Judge: ${reason}]\n`.trimStart() };
}
