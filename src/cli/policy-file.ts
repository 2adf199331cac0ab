import { readFile } from "node:fs/promises";
import type { Policy } from "../domain/policy/policy.ts";
import { policySchema } from "../domain/policy/policy.ts";
import { InputError, messageOf } from "../util/errors.ts";
import { readYaml } from "../util/yaml.ts";

export async function readPolicyFile(file: string): Promise<Policy> {
  const bytes = await readFile(file).catch((error) => {
    throw new InputError(`Cannot read the policy ${file}: ${messageOf(error)}`);
  });
  return readYaml(file, bytes, policySchema);
}
