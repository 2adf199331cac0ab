/**
 * The part of a build that reads a commit's own configuration, and therefore runs in the sandbox. It is bundled into
 * one file, starts at the repository's root, and runs none of the commit's code.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { BuildSpec } from "../../../domain/job.ts";
import { messageOf } from "../../../util/errors.ts";
import { writeBuild } from "./pack.ts";
import { writePlan } from "./plan.ts";

/** In `input.json`, beside this script. */
export interface PackerInput {
  agent: BuildSpec["agent"];
  scopes: string[];
}

const [, script = "", verb = ""] = process.argv;
const { agent, scopes }: PackerInput = JSON.parse(readFileSync(join(script, "../input.json"), "utf8"));
const output = join(script, "..", verb);
try {
  await (verb === "plan" ? writePlan(output, agent, scopes) : writeBuild(output, agent.path));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
