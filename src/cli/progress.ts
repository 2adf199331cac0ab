const LOG_EVERY_MS = 10_000;

export interface Progress {
  /** A change of `phase` is always shown. */
  show(line: string, phase?: string): void;
  /** Prints what should stay on the screen. */
  note(text: string): void;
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
    note(text) {
      clear();
      out.write(`${text}\n`);
    },
    show(line, phase) {
      clear();
      if (out.isTTY) out.write(fitted(line, (out.columns || 80) - 1));
      else if (phase !== last.phase || Date.now() - last.at >= LOG_EVERY_MS) {
        out.write(`${line}\n`);
        last = { at: Date.now(), phase };
      }
    },
  };
}

/** Whole clauses go, since a figure that is cut short reads as another. */
function fitted(line: string, width: number): string {
  if (line.length <= width) return line;
  const start = line.slice(0, width);
  return /^.+(?=[;,:] | \()/.exec(start)?.[0] ?? start;
}
