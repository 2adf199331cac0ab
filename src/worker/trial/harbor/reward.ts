/** Runs a Harbor verifier. Its /logs/verifier is a new, empty folder, so no reward can have been left there. */

import { accessSync, constants, unlinkSync } from "node:fs";
import { posix } from "node:path";
import { z } from "zod";
import { outputOf } from "../../../domain/ending.ts";
import type { HarborVerifier } from "../../../domain/harbor.ts";
import { unlessThrown } from "../../../util/errors.ts";
import { quote } from "../../../util/shell.ts";
import type { Image } from "../../sandbox/containers/engine.ts";
import { type Layers, layersOn } from "../../sandbox/containers/images.ts";
import { execute } from "../../sandbox/folders.ts";
import type { AgentOutput } from "../environment.ts";
import { FaultError } from "../fault.ts";
import { NOTES, readNumber, writeAgentOutput } from "../verify/verifier.ts";
import { scriptCall } from "../workspace/overlay.ts";
import { listTree, readInside, resolveInside } from "../workspace/tree.ts";
import { type HarborContext, runOnLayers, tempMount } from "./commands.ts";

/** Well under Linux's limit of 4,096, past which a path cannot be listed and could hide a link. */
const MAX_PATH_LENGTH = 1000;

const rewardsSchema = z.record(z.string(), z.union([z.number(), z.boolean().transform(Number)]));

/** `image` is the verifier's own, if it has one. */
type StepVerifier = HarborVerifier & { image?: Image };

/** What an agent left at the end of a step. */
type StepWork = AgentOutput & { layers: Layers };

type Rewarded = { rewards?: Record<string, number>; output: string };

/** A verifier that writes no reward is at fault only if it writes none for the `untouched` task either. */
export async function rewardFor(
  context: HarborContext,
  verifier: StepVerifier,
  work: StepWork,
  untouched: Layers,
): Promise<Rewarded> {
  const given = await runVerifier(context, verifier, work);
  if (given.rewards) return given;
  const didSomething = work.layers.top !== untouched.top || work.reply.length > 0;
  const noWork = { ...work, layers: untouched, reply: Buffer.alloc(0) };
  if (didSomething && (await runVerifier(context, verifier, noWork)).rewards)
    return { output: `${given.output}\n[The verifier wrote no reward, though it does for the untouched task.]\n` };
  const lack = "The verifier wrote no number to /logs/verifier/reward.txt or reward.json, even for the untouched task";
  throw new FaultError("setup", `${lack}:\n${given.output.slice(-2000)}`);
}

async function runVerifier(context: HarborContext, verifier: StepVerifier, work: StepWork): Promise<Rewarded> {
  const { image, user, network, timeoutS, separate } = verifier;
  const layers = image ? { ...layersOn(image), made: work.layers.made } : work.layers;
  if (separate && !(await copyArtifacts(context, work.layers, layers, separate.artifacts)))
    return { output: "[The agent's artifacts could not be copied.]\n" };
  const [logs, notes] = [tempMount(context, "/logs/verifier"), tempMount(context, NOTES)];
  const mounts = [logs, notes];
  if (verifier.tests.length > 0) {
    const tests = tempMount(context, "/tests");
    for (const from of verifier.tests)
      await execute("cp", ["-RPf", "--", `${context.taskFolder}/${from}/.`, tests.host]);
    mounts.push(tests);
  }
  const script = scriptCall("/tests/test.sh");
  const cwd = image ? (separate?.workdir ?? image.workdir) : context.workdir;
  const env = { ...verifier.env, ...writeAgentOutput(work, notes) };
  const ran = await runOnLayers(context, { layers, user, network, timeoutS, mounts, script, cwd, env });
  return { rewards: ran.ending === "exited" ? rewardsIn(logs.host) : undefined, output: outputOf("verifier", ran) };
}

function rewardsIn(logs: string): Rewarded["rewards"] {
  const json = readInside(logs, "reward.json", 1024 * 1024);
  if (!json) {
    const reward = readNumber(logs, "reward.txt");
    return reward === undefined ? undefined : { reward };
  }
  const rewards = unlessThrown(() => rewardsSchema.parse(JSON.parse(json.toString())));
  return rewards && Object.keys(rewards).length > 0 ? rewards : undefined;
}

/** The agent's own programs copy the artifacts out, so only the verifier's programs are trusted to place them. */
async function copyArtifacts(context: HarborContext, from: Layers, to: Layers, artifacts: string[]): Promise<boolean> {
  const out = tempMount(context, "/benchgate/out");
  const paths = artifacts.map((path) => posix.resolve(context.workdir, path));
  const take = paths.map((path, index) => `cp -RH ${quote(path)} ${out.at}/${index} 2>/dev/null`);
  await runOnLayers(context, { layers: from, user: "0", mounts: [out], script: take.join("\n") });
  if (!(await removeUnsafeFiles(out.host))) return false;
  const put = paths.map((path, index) => {
    const [copy, parent, target] = [`${out.at}/${index}`, quote(posix.dirname(path)), quote(path)];
    return `if [ -e ${copy} ]; then mkdir -p ${parent}; rm -rf ${target}; cp -RP ${copy} ${target}; chmod -R a+rwX,a-s ${target}; fi`;
  });
  const mounts = [{ ...out, writable: false }];
  await runOnLayers(context, { layers: to, user: "0", keep: true, mounts, script: put.join("\n") });
  return true;
}

/** Removes special files, and links that could lead to the verifier's own files. False if one could be hidden. */
async function removeUnsafeFiles(folder: string): Promise<boolean> {
  try {
    for (const [path, stats] of await listTree(folder, undefined, Infinity)) {
      if (path.length > MAX_PATH_LENGTH) return false;
      if (stats.isDirectory()) accessSync(`${folder}/${path}`, constants.R_OK | constants.X_OK);
      const [artifact, ...rest] = path.split("/");
      const staysInside = (): boolean => rest.length > 0 && !!resolveInside(`${folder}/${artifact}`, rest.join("/"));
      if (!stats.isDirectory() && !stats.isFile() && !(stats.isSymbolicLink() && staysInside()))
        unlinkSync(`${folder}/${path}`);
    }
    return true;
  } catch {
    return false;
  }
}
