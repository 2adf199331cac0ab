/**
 * The account behind an API key. What it issues is checked against the key alone, so every provider that takes the
 * same key accepts it, and no other does.
 */
import { createHmac, randomBytes } from "node:crypto";

const TAG_LENGTH = 32;

/** A random part, a letter that is not hexadecimal, and the account's tag. Ids that clients make up do not match. */
const ISSUED_ID = /([0-9a-f]{14})x([0-9a-f]{7})/;

export interface ProviderAccount {
  id: string;
  /** An opaque token in base64 that holds `content`. */
  sign(content: string): string;
  /** The content of a token, or undefined if it was changed or another account signed it. */
  verify(token: string): string | undefined;
  newId(): string;
  /** Whether `id` holds an id that was issued to another account. */
  isForeign(id: string): boolean;
}

export function accountOf(apiKey: string): ProviderAccount {
  const tagOf = (text: string, length: number = TAG_LENGTH): string =>
    createHmac("sha256", apiKey).update(text).digest("hex").slice(0, length);
  const sign = (content: string): string => Buffer.from(tagOf(content) + content).toString("base64");
  const idOf = (random: string): string => `${random}x${tagOf(random, 7)}`;
  return {
    id: tagOf("account"),
    sign,
    verify(token) {
      const content = Buffer.from(token, "base64").toString().slice(TAG_LENGTH);
      return sign(content) === token ? content : undefined;
    },
    newId: () => idOf(randomBytes(7).toString("hex")),
    isForeign(id) {
      const [issued, random] = ISSUED_ID.exec(id) ?? [];
      return random !== undefined && issued !== idOf(random);
    },
  };
}
