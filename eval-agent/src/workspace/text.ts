/** Models write LF and tend to drop a byte-order mark, so edits keep the file's own line endings and mark. */

export function bomOf(text: string): string {
  return text.startsWith("\uFEFF") ? "\uFEFF" : "";
}

export function withoutBom(text: string): string {
  return text.slice(bomOf(text).length);
}

export function withLineEndingsOf(file: string, text: string): string {
  return /^[^\n]*\r\n/.test(file) ? text.replace(/\r?\n/g, "\r\n") : text;
}
