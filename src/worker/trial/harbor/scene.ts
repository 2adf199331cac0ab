/**
 * A Harbor task. The files are kept after each step, and every step is verified only when the agent has ended,
 * so that no step's tests are ever in the agent's container.
 */

import { existsSync } from "node:fs";
import { posix } from "node:path";
import { describeEnding } from "../../../domain/ending.ts";
import type { HarborSpec, HarborStep } from "../../../domain/harbor.ts";
import type { Transcript } from "../../../domain/transcript.ts";
import { quote } from "../../../util/shell.ts";
import type { Image } from "../../sandbox/containers/container-run.ts";
import { type Layers, layersOn } from "../../sandbox/containers/images.ts";
import type { Ran, SandboxInstance } from "../../sandbox/sandbox.ts";
import { inTurn } from "../agent/turns.ts";
import { FaultError } from "../fault.ts";
import type { OpenTaskEnvironment, TaskEnvironment, Verification } from "../scene.ts";
import { overlayMount, scriptCall } from "../workspace/overlay.ts";
import { reward } from "./reward.ts";
import { despiteDamage, diffLayers, errand, upload, type Yard } from "./yard.ts";

interface Voyage {
  yard: Yard;
  spec: HarborSpec;
  workdir: string;
  layers: Layers;
  /** The files before the agent first ran. */
  start: Layers;
  /** The files and the reply at the end of each step so far. */
  ends: { layers: Layers; reply?: Buffer }[];
  /** Each step's verifier's own image, if it has one. */
  verifierImages: (Image | undefined)[];
}

export const openHarborScene: OpenTaskEnvironment = async (
  { harbor, copies },
  { task, limits: given },
  folder,
  visitor,
  { signal },
) => {
  const spec = task.spec.harbor as HarborSpec;
  const images = await harbor.imagesFor(spec);
  const limits = { ...given, memoryMb: spec.memoryMb ?? given.memoryMb, diskMb: spec.diskMb ?? given.diskMb };
  const yard: Yard = { images, folder, limits, signal, litter: [] };
  const layers = layersOn(await harbor.imageOf(images, task, folder, spec.image, signal));
  const verifierImages = await Promise.all(
    spec.steps.map(
      ({ verifier }) => verifier.separate && harbor.imageOf(images, task, folder, verifier.separate.image, signal),
    ),
  );
  const voyage: Voyage = {
    yard,
    spec,
    layers,
    workdir: spec.workdir ?? layers.base.workdir,
    start: layers,
    ends: [],
    verifierImages,
  };
  const cell = await images.open({
    ...visitor,
    ...spec.agent,
    layers,
    limits,
    keep: true,
    node: true,
  });
  const close = async (): Promise<void> => {
    for (const litter of yard.litter) copies.discard(litter);
    await Promise.all([cell.close(), images.discard(layers)]);
  };
  try {
    await prepare(voyage);
  } catch (error) {
    await close();
    throw error;
  }
  return {
    ...castOf(voyage, cell),
    play: (act) =>
      eachStep(
        voyage,
        ({ timeoutS }, index) => act(task.spec.prompts.slice(index, index + 1), timeoutS),
        ({ ending }) => ending !== "stopped",
      ),
    solve(overlay) {
      const env = { ...spec.agent.env, ...spec.solutionEnv };
      const job = {
        ...spec.agent,
        layers,
        keep: true,
        keepReply: true,
        script: scriptCall("/solution/solve.sh"),
        cwd: voyage.workdir,
        env,
      };
      const solveStep = ({ folder: step, timeoutS }: HarborStep): Promise<Ran> =>
        errand(yard, { ...job, timeoutS, mounts: [overlayMount(task, folder, posix.join(step, overlay))] });
      return eachStep(voyage, solveStep, ({ exitCode }) => exitCode === 0);
    },
    close,
  };
};

function castOf(voyage: Voyage, cell: SandboxInstance): Omit<TaskEnvironment, "play" | "solve" | "close"> {
  const { yard, spec, layers, workdir } = voyage;
  return {
    cell: { ...cell, run: (command) => despiteDamage(yard, layers, () => cell.run(command)) },
    cwd: workdir,
    env: spec.agent.env,
    changes: async () => ({ diff: await diffLayers(yard, voyage.start, layers, workdir) }),
    verify: ({ transcript }) => verifySteps(voyage, transcript),
  };
}

async function prepare(voyage: Voyage): Promise<void> {
  const { yard, spec, layers, workdir } = voyage;
  const script = `mkdir -p ${quote(workdir)} && mkdir -p -m 777 /logs/agent /logs/artifacts /logs/verifier`;
  const made = await errand(yard, { layers, user: "0", keep: true, mounts: [], script });
  if (spec.upload) await upload(yard, layers, spec.upload, workdir);
  const failed = [made, spec.steps[0] && (await setUpStep(voyage, spec.steps[0]))].find(
    (ran) => ran && ran.exitCode !== 0,
  );
  if (failed)
    throw new FaultError("setup", `The task's set-up ${describeEnding(failed)}:\n${failed.output.slice(-2000)}`);
  if (layers.top instanceof Error) throw layers.top;
  layers.sound = layers.top;
  voyage.start = { ...layers };
}

async function setUpStep({ yard, spec, layers, workdir }: Voyage, { folder }: HarborStep): Promise<Ran | undefined> {
  if (folder === ".") return undefined;
  await upload(yard, layers, `${folder}/workdir`, workdir);
  if (!existsSync(`${yard.folder}/${folder}/workdir/setup.sh`)) return undefined;
  return errand(yard, { ...spec.agent, layers, keep: true, mounts: [], script: "bash setup.sh", cwd: workdir });
}

/** A later step's set-up works on the agent's files, so its failure is no error. */
function eachStep(
  voyage: Voyage,
  run: (step: HarborStep, index: number) => Promise<Ran>,
  goOn: (ran: Ran) => boolean,
): Promise<Ran> {
  const { spec, layers, ends } = voyage;
  const runStep = async (index: number): Promise<Ran> => {
    const step = spec.steps[index] as HarborStep;
    if (index > 0) await setUpStep(voyage, step);
    const ran = await run(step, index);
    ends.push({ layers: { ...layers }, reply: ran.reply });
    return ran;
  };
  return inTurn(spec.steps.length, runStep, goOn);
}

async function verifySteps(voyage: Voyage, transcript: Transcript): Promise<Verification> {
  const { yard, spec, workdir, start, ends, layers, verifierImages } = voyage;
  const scores: number[] = [];
  let output = "";
  for (const [index, { verifier, minRewards }] of spec.steps.entries()) {
    const { layers: work = layers, reply = Buffer.alloc(0) } = ends[index] ?? {};
    const trying = { verifier, image: verifierImages[index], workdir, account: { transcript, reply } };
    const { rewards, output: said } = await reward(yard, trying, work, start);
    output += said;
    scores.push(rewards ? (rewards.reward ?? mean(Object.values(rewards))) : 0);
    const isShort = Object.entries(minRewards).some(([name, least]) => (rewards?.[name] ?? -Infinity) < least);
    if (!rewards || isShort) return { passed: false, score: scoreOf(spec, scores), output };
  }
  return { passed: true, score: scoreOf(spec, scores), output };
}

const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

const scoreOf = ({ scoring }: HarborSpec, scores: number[]): number =>
  mean(scoring === "final" ? scores.slice(-1) : scores);
