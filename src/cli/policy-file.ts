import { readFile } from "node:fs/promises";
import type { Policy } from "../domain/policy/policy.ts";
import { policySchema } from "../domain/policy/policy.ts";
import { orInputError } from "../util/errors.ts";
import { readYaml } from "../util/yaml.ts";

export async function readPolicyFile(file: string): Promise<Policy> {
  return readYaml(file, await orInputError(`Cannot read the policy ${file}`, () => readFile(file)), policySchema);
}
