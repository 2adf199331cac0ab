/** Reading text from files that a person gave, and refusing those that are wrong. */
import { InputError } from "./errors.ts";

export const NOT_UTF8 = "is not text in UTF-8; save it as UTF-8";

/** Far more than a hand-written file needs. It bounds what a parser can be made to do. */
const MAX_CONFIG_BYTES = 1024 * 1024;

export function refuse(file: string, message: string, line?: number): never {
  throw new InputError([{ file, line, message }]);
}

/** A file's text, without its byte-order mark. */
export function decodeText(file: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    refuse(file, NOT_UTF8);
  }
}

/** The text of a configuration file, such as YAML or TOML. */
export function decodeConfig(file: string, bytes: Uint8Array): string {
  return bytes.length > MAX_CONFIG_BYTES ? refuse(file, "is over the limit of 1 MB") : decodeText(file, bytes);
}
