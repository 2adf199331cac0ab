/**
 * The part of a build that reads a commit's own configuration, and therefore runs in the sandbox. It is bundled into
 * one file, starts at the repository's root, and runs none of the commit's code.
 */
import { messageOf } from "../../../domain/problem.ts";
import { writeBuild } from "./pack.ts";
import { writePlan } from "./plan.ts";

const [verb, output = "", agentPath = ".", command] = process.argv.slice(2);
try {
  await (verb === "plan" ? writePlan(output, agentPath, command) : writeBuild(output, agentPath));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
