/** A trial's build and task, unpacked into the cache. Each is checked before the trial, and again after it. */
import { lutimesSync, mkdirSync } from "node:fs";
import type { JobContext, TrialReport, TrialSpec } from "../../domain/job.ts";
import { unpackBlob } from "../../util/archive.ts";
import type { Digest } from "../../util/digest.ts";
import { assertSealed } from "../cache/sealed.ts";
import { handOver } from "../sandbox/folders.ts";
import type { Fill } from "./cache.ts";
import { faultOf } from "./fault.ts";
import type { TrialResources } from "./scene.ts";
import { listTree } from "./workspace/tree.ts";

/** An agent that lists its files sees the same times on every worker. */
const FILE_TIME = new Date("2020-01-01T00:00:00Z");

interface TrialContext extends JobContext {
  /** What the trial has been given so far. Only `withCheckedInputs` sets it. */
  inputs?: { trees: Set<string>; borrowed: { giveBack(): void }[] };
}

/**
 * Runs a trial so that no damaged file decides it. If a cached tree changed while the trial used it, the outcome is an
 * error. If its recording is lost, it runs live.
 */
export async function withCheckedInputs(
  spec: TrialSpec,
  context: JobContext,
  runTrial: (spec: TrialSpec, context: TrialContext) => Promise<TrialReport>,
): Promise<TrialReport> {
  const canReplay = spec.replay && (await context.blobs.path(spec.replay.recording).catch(() => undefined));
  const inputs: TrialContext["inputs"] = { trees: new Set(), borrowed: [] };
  const report = await runTrial(canReplay ? spec : { ...spec, replay: undefined }, { ...context, inputs }).finally(
    () => {
      for (const copy of inputs.borrowed) copy.giveBack();
    },
  );
  if (report.result.outcome === "error") return report;
  try {
    for (const tree of inputs.trees) await assertSealed(tree);
    return report;
  } catch (error) {
    const { measures, paid, judgePaid } = report.result;
    return { result: { outcome: "error", fault: faultOf(error), measures, paid, judgePaid }, detail: report.detail };
  }
}

/** With no sandbox nothing keeps an agent from writing to its build, so each trial has a copy to itself. */
export async function unpackedBuild(workshop: TrialResources, digest: Digest, context: TrialContext): Promise<string> {
  const { blobs, inputs } = context;
  const build = await unpacked(workshop, `build-${digest}`, context, (files) => unpackBlob(blobs, digest, files));
  if (workshop.sandbox.kind !== "none" || !inputs) return build;
  const copy = await workshop.copies.borrow(build);
  inputs.borrowed.push(copy);
  return copy.folder;
}

/** It always has a `workspace`. */
export function unpackedTask(workshop: TrialResources, digest: Digest, context: JobContext): Promise<string> {
  return unpacked(workshop, `task-${digest}`, context, async (files) => {
    await unpackBlob(context.blobs, digest, files);
    mkdirSync(`${files}/workspace`, { recursive: true });
    for (const path of (await listTree(files)).keys()) lutimesSync(`${files}/${path}`, FILE_TIME, FILE_TIME);
  });
}

export async function unpacked(
  { cache, sandbox }: TrialResources,
  key: string,
  { signal, inputs }: TrialContext,
  fill: Fill,
): Promise<string> {
  const tree = await cache(`${key}-${sandbox.owner ?? "own"}`, signal, async (files, wanted) => {
    await fill(files, wanted);
    await handOver(files, sandbox.owner);
  });
  inputs?.trees.add(tree);
  return tree;
}
