import { InputError } from "./errors.ts";

export const NOT_UTF8 = "is not text in UTF-8; save it as UTF-8";

/** A file's text, without its byte-order mark. */
export function decodeText(file: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InputError([{ file, message: NOT_UTF8 }]);
  }
}
