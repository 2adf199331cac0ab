/**
 * Code under test can print, exit and write files as freely as the tests can, so none of that proves that the tests
 * ran. A task with `receipt` passes only if its verifier hands back a secret. The test runner takes that secret and
 * removes its file before it loads the code, and writes it to the receipt once every test has passed.
 */

import { createHmac, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { outputOf } from "../../../domain/ending.ts";
import type { SandboxCommand, SandboxInstance } from "../../sandbox/sandbox.ts";
import type { Verification } from "../environment.ts";
import { readInside } from "../workspace/tree.ts";
import { withZeroScore } from "./score.ts";

/** Far more than a secret or a signed score takes. It only bounds what is read into memory. */
const MAX_RECEIPT_BYTES = 1024;

const NO_RECEIPT =
  "\n[The verifier exited with 0 but wrote no valid receipt, so its tests did not all run and pass.]\n";

/** The verifier must be the instance's first command. */
export async function verifyByReceipt(instance: SandboxInstance, verifier: SandboxCommand): Promise<Verification> {
  const { home, env } = instance;
  const secret = randomBytes(16).toString("hex");
  writeFileSync(`${home}/secret`, secret);
  const paths = { BENCHGATE_SECRET: `${env.HOME}/secret`, BENCHGATE_RECEIPT: `${env.HOME}/receipt` };
  const ran = await instance.run({ ...verifier, env: { ...verifier.env, ...paths } });

  const receipt = readInside(home, "receipt", MAX_RECEIPT_BYTES)?.toString().trim() ?? "";
  const score = signedScore(receipt, secret);
  const isValid = receipt === secret || score !== undefined;
  const output = outputOf("verifier", ran) + (ran.exitCode === 0 && !isValid ? NO_RECEIPT : "");
  const verified = { passed: ran.exitCode === 0 && isValid, score, output };
  return ran.ending === "exited" ? verified : withZeroScore(verified);
}

/** A score comes with its HMAC and without the secret, or a leftover process could read it and write a better one. */
function signedScore(receipt: string, secret: string): number | undefined {
  const [score = "", signature] = receipt.split(" ");
  const isSigned = signature === createHmac("sha256", secret).update(score).digest("hex");
  return isSigned && Number.isFinite(Number(score)) ? Number(score) : undefined;
}
