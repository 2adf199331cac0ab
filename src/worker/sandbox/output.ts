import { chmodSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { execute } from "./folders.ts";
import { scratchPath } from "./scratch.ts";

const KEPT_START = 16 * 1024;
const KEPT_END = 48 * 1024;

const idle: string[] = [];

/**
 * A real pipe. What Node gives a child is a socket, on which `echo > /dev/stderr` fails under Linux.
 * Making one takes a program, so a pipe that has no writer left is used again.
 */
export async function openPipe(): Promise<{ reader: Socket; writer: number }> {
  const path = idle.pop() ?? (await makePipe());
  chmodSync(path, 0o666);
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writer = openSync(path, constants.O_WRONLY);
  const reader = new Socket({ fd, readable: true, writable: false });
  reader.once("close", () => reader.readableEnded && idle.push(path));
  return { reader, writer };
}

async function makePipe(): Promise<string> {
  const path = scratchPath();
  await execute("mkfifo", [path]);
  return path;
}

export interface Excerpt {
  add(chunk: Buffer): void;
  text(): string;
}

/** Keeps the start and the end of a stream of any length. */
export function createExcerpt(): Excerpt {
  let chunks: Buffer[] = [];
  let held = 0;
  let dropped = 0;
  const trim = (): void => {
    const all = Buffer.concat(chunks);
    dropped += held - KEPT_START - KEPT_END;
    chunks = [all.subarray(0, KEPT_START), all.subarray(-KEPT_END)];
    held = KEPT_START + KEPT_END;
  };
  return {
    add(chunk) {
      chunks.push(chunk);
      held += chunk.length;
      if (held > 4 * (KEPT_START + KEPT_END)) trim();
    },
    text() {
      if (dropped === 0 && held <= KEPT_START + KEPT_END) return Buffer.concat(chunks).toString();
      trim();
      return chunks.join(`\n[${dropped} bytes left out]\n`);
    },
  };
}
