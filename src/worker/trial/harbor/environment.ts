/**
 * The environment of a Harbor task. The files are kept after each step, and every step is verified only when the agent
 * has ended, so that no step's tests are ever in the agent's container.
 */
import { existsSync } from "node:fs";
import { posix } from "node:path";
import { describeEnding } from "../../../domain/ending.ts";
import type { HarborSpec, HarborStep, ImageSource } from "../../../domain/harbor.ts";
import type { Transcript } from "../../../domain/transcript.ts";
import { meanOf } from "../../../stats/numbers.ts";
import { quote } from "../../../util/shell.ts";
import type { Image } from "../../sandbox/containers/engine.ts";
import { discardLayers, type Layers, layersOn, openOnLayers } from "../../sandbox/containers/images.ts";
import type { Ran } from "../../sandbox/sandbox.ts";
import { runTurns } from "../agent/turns.ts";
import type { OpenTaskEnvironment, Verification } from "../environment.ts";
import { FaultError } from "../fault.ts";
import { overlayMount, scriptCall } from "../workspace/overlay.ts";
import { blamingAgent, diffLayers, type HarborContext, runOnLayers, upload } from "./commands.ts";
import { rewardFor } from "./reward.ts";

interface HarborRun extends HarborContext {
  spec: HarborSpec;
  /** The files as they are now. */
  layers: Layers;
  /** The files and the reply at the end of each step so far. */
  stepEnds: { layers: Layers; reply?: Buffer }[];
  /** For each step, the verifier's own image, if it has one. */
  verifierImages: (Image | undefined)[];
}

export const openHarborEnvironment: OpenTaskEnvironment = async (
  resources,
  taskRun,
  taskFolder,
  agentPlan,
  { signal },
) => {
  const { harbor, copies } = resources;
  const { task, limits: given } = taskRun;
  const spec = task.spec.harbor as HarborSpec;
  const limits = { ...given, memoryMb: spec.memoryMb ?? given.memoryMb, diskMb: spec.diskMb ?? given.diskMb };
  const engine = await harbor.engineFor(spec);
  const imageOf = (source: ImageSource): Promise<Image> => harbor.imageOf(engine, task, taskFolder, source, signal);
  const layers = layersOn(await imageOf(spec.image));
  const verifierImages = await Promise.all(
    spec.steps.map(({ verifier: { separate } }) => separate && imageOf(separate.image)),
  );
  const workdir = spec.workdir ?? layers.base.workdir;
  const context = { engine, taskFolder, workdir, limits, signal, tempFolders: [] };
  const run: HarborRun = { ...context, spec, layers, stepEnds: [], verifierImages };

  const instance = await openOnLayers(engine, { ...agentPlan, ...spec.agent, layers, limits, keep: true, node: true });
  const close = async (): Promise<void> => {
    for (const folder of run.tempFolders) copies.discard(folder);
    await Promise.all([instance.close(), discardLayers(engine, layers)]);
  };
  const untouched = await setUp(run).catch(async (error) => {
    await close();
    throw error;
  });
  return {
    instance: { ...instance, run: (command) => blamingAgent(run, layers, () => instance.run(command)) },
    cwd: workdir,
    env: spec.agent.env,
    runAgent(converse) {
      const runStep: RunStep = ({ timeoutS }, index) => converse(task.spec.prompts.slice(index, index + 1), timeoutS);
      return eachStep(run, runStep, ({ ending }) => ending !== "stopped");
    },
    applyOverlay(overlay) {
      const [script, env] = [scriptCall("/solution/solve.sh"), { ...spec.agent.env, ...spec.solutionEnv }];
      const command = { ...spec.agent, layers, keep: true, keepReply: true, script, cwd: workdir, env };
      const runStep: RunStep = ({ folder, timeoutS }) =>
        runOnLayers(run, {
          ...command,
          timeoutS,
          mounts: [overlayMount(task, taskFolder, posix.join(folder, overlay))],
        });
      return eachStep(run, runStep, ({ exitCode }) => exitCode === 0);
    },
    changes: async () => ({ diff: await diffLayers(run, untouched, layers) }),
    verify: ({ transcript }) => verifySteps(run, untouched, transcript),
    close,
  };
};

/** Resolves to the files as the agent first finds them. */
async function setUp(run: HarborRun): Promise<Layers> {
  const { spec, layers, workdir } = run;
  const script = `mkdir -p ${quote(workdir)} && mkdir -p -m 777 /logs/agent /logs/artifacts /logs/verifier`;
  const madeFolders = await runOnLayers(run, { layers, user: "0", keep: true, script });
  if (spec.upload) await upload(run, layers, spec.upload);
  const firstStep = spec.steps[0] && (await setUpStep(run, spec.steps[0]));
  const failed = [madeFolders, firstStep].find((ran) => ran && ran.exitCode !== 0);
  if (failed)
    throw new FaultError("setup", `The task's set-up ${describeEnding(failed)}:\n${failed.output.slice(-2000)}`);
  if (layers.top instanceof Error) throw layers.top;
  layers.trusted = layers.top;
  return { ...layers };
}

async function setUpStep(run: HarborRun, { folder }: HarborStep): Promise<Ran | undefined> {
  const { spec, layers, workdir, taskFolder } = run;
  if (folder === ".") return undefined;
  await upload(run, layers, `${folder}/workdir`);
  if (!existsSync(`${taskFolder}/${folder}/workdir/setup.sh`)) return undefined;
  return runOnLayers(run, { ...spec.agent, layers, keep: true, script: "bash setup.sh", cwd: workdir });
}

type RunStep = (step: HarborStep, index: number) => Promise<Ran>;

function eachStep(run: HarborRun, runStep: RunStep, goOn: (ran: Ran) => boolean): Promise<Ran> {
  const setUpAndRun = async (index: number): Promise<Ran> => {
    const step = run.spec.steps[index] as HarborStep;
    // A later step's set-up works on the agent's files, so its failure is no error.
    if (index > 0) await setUpStep(run, step);
    const ran = await runStep(step, index);
    run.stepEnds.push({ layers: { ...run.layers }, reply: ran.reply });
    return ran;
  };
  return runTurns(run.spec.steps.length, setUpAndRun, goOn);
}

/** Verifying stops at the first step that gets no reward, or less than one of its `minRewards`. */
async function verifySteps(run: HarborRun, untouched: Layers, transcript: Transcript): Promise<Verification> {
  const { spec, stepEnds, verifierImages } = run;
  // A step that is not reached scores 0, or stopping early could raise the mean.
  const scores = spec.steps.map(() => 0);
  const score = (): number => meanOf(spec.scoring === "final" ? scores.slice(-1) : scores, Number);
  let output = "";
  for (const [index, step] of spec.steps.entries()) {
    const { layers = run.layers, reply = Buffer.alloc(0) } = stepEnds[index] ?? {};
    const verifier = { ...step.verifier, image: verifierImages[index] };
    const { rewards, output: printed } = await rewardFor(run, verifier, { layers, transcript, reply }, untouched);
    output += printed;
    if (rewards) scores[index] = rewards.reward ?? meanOf(Object.values(rewards), Number);
    const isShort = Object.entries(step.minRewards).some(([name, least]) => (rewards?.[name] ?? -Infinity) < least);
    if (!rewards || isShort) return { passed: false, score: score(), output };
  }
  return { passed: true, score: score(), output };
}
