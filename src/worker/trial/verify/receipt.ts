/**
 * Code under test can print, exit and write files as freely as the tests can, so none of that proves that the tests
 * ran. A task with `receipt` passes only if its verifier hands back a secret. The test runner takes that secret and
 * removes its file before it loads the code, and writes it to the receipt once every test has passed.
 */
import { createHmac, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import type { SandboxInstance } from "../../sandbox/sandbox.ts";
import { readInside } from "../workspace/tree.ts";

const MAX_BYTES = 1024;

export interface Receipt {
  /** The verifier's variables. */
  env: Record<string, string>;
  /** Call it once the verifier has ended. Absent if there is no valid receipt. */
  read(): { score?: number } | undefined;
}

/** Call it before the cell's first command. */
export function expectReceipt({ home, env }: SandboxInstance): Receipt {
  const secret = randomBytes(16).toString("hex");
  writeFileSync(`${home}/secret`, secret);
  return {
    env: { BENCHGATE_SECRET: `${env.HOME}/secret`, BENCHGATE_RECEIPT: `${env.HOME}/receipt` },
    read() {
      const text = readInside(home, "receipt", MAX_BYTES)?.toString().trim() ?? "";
      return text === secret ? {} : signedScore(text, secret);
    },
  };
}

/** A score comes with its HMAC and without the secret, or a leftover process could read it and write a better one. */
function signedScore(text: string, secret: string): { score: number } | undefined {
  const [score = "", signature] = text.split(" ");
  const isSigned = signature === createHmac("sha256", secret).update(score).digest("hex");
  return isSigned && Number.isFinite(Number(score)) ? { score: Number(score) } : undefined;
}
