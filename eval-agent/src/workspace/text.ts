/** A model writes LF and tends to drop a byte-order mark, so these are the file's to keep and not the model's to get right. */

export function bomOf(text: string): string {
  return text.startsWith("\uFEFF") ? "\uFEFF" : "";
}

export function withoutBom(text: string): string {
  return text.slice(bomOf(text).length);
}

export function withLineEndingsOf(file: string, text: string): string {
  return /^[^\n]*\r\n/.test(file) ? text.replace(/\r?\n/g, "\r\n") : text;
}
