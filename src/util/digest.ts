import { createHash } from "node:crypto";
import stringify from "safe-stable-stringify";

/** A SHA-256 hash in lower-case hexadecimal. */
export type Digest = string;

export const DIGEST_PATTERN: RegExp = /^[0-9a-f]{64}$/;

export function digestOf(bytes: Uint8Array | string): Digest {
  return createHash("sha256").update(bytes).digest("hex");
}

/** The digest of a JSON value, whatever the order of its keys. */
export function digestOfValue(value: object): Digest {
  return digestOf(stringify(value));
}
