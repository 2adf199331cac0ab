const LOG_EVERY_MS = 10_000;

export interface Progress {
  /** A change of `phase` is always shown. */
  show(line: string, phase?: string): void;
  clear(): void;
}

/** One line on standard error, redrawn in a terminal and repeated now and then in a log. */
export function openProgress(): Progress {
  const out = process.stderr;
  let last = { at: 0, phase: undefined as string | undefined };
  const clear = (): void => {
    if (out.isTTY) out.write("\r\x1b[K");
  };
  return {
    clear,
    show(line, phase) {
      clear();
      if (out.isTTY) out.write(line.slice(0, (out.columns || 80) - 1));
      else if (phase !== last.phase || Date.now() - last.at >= LOG_EVERY_MS) {
        out.write(`${line}\n`);
        last = { at: Date.now(), phase };
      }
    },
  };
}
