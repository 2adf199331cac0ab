/** Runs a Harbor verifier. Its /logs/verifier is a new, empty folder, so no reward can have been left there. */
import { accessSync, constants, unlinkSync } from "node:fs";
import { posix } from "node:path";
import { z } from "zod";
import type { HarborVerifier } from "../../../domain/harbor.ts";
import { quote } from "../../../util/shell.ts";
import type { Image } from "../../sandbox/containers/container-run.ts";
import { type Layers, layersOn } from "../../sandbox/containers/images.ts";
import { execute } from "../../sandbox/folders.ts";
import type { Mount } from "../../sandbox/sandbox.ts";
import { outputOf } from "../endings.ts";
import { FaultError } from "../fault.ts";
import type { AgentOutput } from "../scene.ts";
import { NOTES, readNumber, writeAccount } from "../verify/verifier.ts";
import { scriptCall } from "../workspace/overlay.ts";
import { listTree, readInside, resolveInside } from "../workspace/tree.ts";
import { errand, outbox, type Yard } from "./yard.ts";

const MAX_PATH_LENGTH = 1000;

const rewardsSchema = z.record(z.string(), z.union([z.number(), z.boolean().transform(Number)]));

export interface Trying {
  verifier: HarborVerifier;
  /** The verifier's own image, if it has one. */
  image?: Image;
  /** The agent's working directory. */
  workdir: string;
  account: AgentOutput;
}

export interface Rewarded {
  rewards?: Record<string, number>;
  output: string;
}

/** A verifier that writes no reward is at fault only if it writes none for the `untouched` task either. */
export async function reward(yard: Yard, trying: Trying, work: Layers, untouched: Layers): Promise<Rewarded> {
  const given = await runVerifier(yard, trying, work);
  if (given.rewards) return given;
  const silent = { ...trying, account: { ...trying.account, reply: Buffer.alloc(0) } };
  const didSomething = work.top !== untouched.top || trying.account.reply.length > 0;
  if (didSomething && (await runVerifier(yard, silent, untouched)).rewards)
    return { output: `${given.output}\n[The verifier wrote no reward, though it does for the untouched task.]\n` };
  const lack = "The verifier wrote no number to /logs/verifier/reward.txt or reward.json, even for the untouched task";
  throw new FaultError("setup", `${lack}:\n${given.output.slice(-2000)}`);
}

async function runVerifier(yard: Yard, { verifier, image, workdir, account }: Trying, work: Layers): Promise<Rewarded> {
  const { user, network, timeoutS, separate } = verifier;
  const layers = image ? { ...layersOn(image), made: work.made } : work;
  if (
    separate &&
    !(await carryOver(
      yard,
      work,
      layers,
      separate.artifacts.map((path) => posix.resolve(workdir, path)),
    ))
  )
    return { output: "[The agent's artifacts could not be copied.]\n" };
  const [logs, notes] = [outbox(yard, "/logs/verifier"), outbox(yard, NOTES)];
  const ran = await errand(yard, {
    ...{ layers, user, network, timeoutS },
    mounts: [logs, notes, ...(await testsOf(yard, verifier))],
    script: scriptCall("/tests/test.sh"),
    cwd: image ? (separate?.workdir ?? image.workdir) : workdir,
    env: { ...verifier.env, ...writeAccount(account, notes) },
  });
  return { rewards: ran.ending === "exited" ? rewardsIn(logs.host) : undefined, output: outputOf("verifier", ran) };
}

async function testsOf(yard: Yard, { tests }: HarborVerifier): Promise<Mount[]> {
  if (tests.length === 0) return [];
  const mount = outbox(yard, "/tests");
  for (const folder of tests) await execute("cp", ["-RPf", "--", `${yard.folder}/${folder}/.`, mount.host]);
  return [mount];
}

function rewardsIn(logs: string): Record<string, number> | undefined {
  const json = readInside(logs, "reward.json", 1024 * 1024);
  if (!json) {
    const number = readNumber(logs, "reward.txt");
    return number === undefined ? undefined : { reward: number };
  }
  try {
    const rewards = rewardsSchema.parse(JSON.parse(json.toString()));
    return Object.keys(rewards).length ? rewards : undefined;
  } catch {
    return undefined;
  }
}

/** The agent's own programs copy the artifacts out, so only the verifier's say where each goes. */
async function carryOver(yard: Yard, from: Layers, to: Layers, artifacts: string[]): Promise<boolean> {
  const out = outbox(yard, "/benchgate/out");
  const pairs = artifacts.map((path, index) => ({
    path: quote(path),
    parent: quote(posix.dirname(path)),
    copy: `${out.at}/${index}`,
  }));
  const take = pairs.map(({ path, copy }) => `cp -RH ${path} ${copy} 2>/dev/null`);
  await errand(yard, { layers: from, user: "0", mounts: [out], script: take.join("\n") });
  if (!(await disarm(out.host))) return false;
  const put = pairs.map(
    ({ path, parent, copy }) =>
      `if [ -e ${copy} ]; then mkdir -p ${parent}; rm -rf ${path}; cp -RP ${copy} ${path}; chmod -R a+rwX,a-s ${path}; fi`,
  );
  await errand(yard, {
    layers: to,
    user: "0",
    keep: true,
    mounts: [{ ...out, writable: false }],
    script: put.join("\n"),
  });
  return true;
}

/** Removes special files, and links that could lead to the verifier's own files. False if one could be hidden. */
async function disarm(folder: string): Promise<boolean> {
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
