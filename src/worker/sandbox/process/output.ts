import { chmodSync, closeSync, constants, openSync, readSync } from "node:fs";
import { Socket } from "node:net";
import { execute } from "../folders.ts";
import { scratchPath } from "../scratch.ts";
import { STARTED } from "../shell.ts";

const KEPT_START = 16 * 1024;
const KEPT_END = 48 * 1024;
export const MAX_EXCERPT_BYTES: number = KEPT_START + KEPT_END;

const idle: string[] = [];
/** As large as a pipe can be made. */
const room = Buffer.allocUnsafe(1024 * 1024);

export interface Pipe {
  writer: number;
  close(): void;
}

/**
 * A real pipe. What Node gives a child is a socket, on which `echo > /dev/stderr` fails under Linux.
 * Making one takes a program, so a pipe that has no writer left is used again.
 */
export async function openPipe(take: (chunk: Buffer) => void): Promise<Pipe> {
  const path = idle.pop() ?? (await makePipe());
  chmodSync(path, 0o666);
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writer = openSync(path, constants.O_WRONLY);
  const reader = new Socket({ fd, readable: true, writable: false }).on("data", take);
  const close = (): void => {
    closeSync(writer);
    if (drain(fd, take)) idle.push(path);
    reader.destroy();
  };
  return { writer, close };
}

/** Takes what is in a pipe now, and tells whether it has no writer left. With no sandbox, one may have got away. */
function drain(fd: number, take: (chunk: Buffer) => void): boolean {
  try {
    const length = readSync(fd, room);
    take(Buffer.from(room.subarray(0, length)));
    return length === 0 || readSync(fd, room) === 0;
  } catch {
    return false;
  }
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
    dropped += held - MAX_EXCERPT_BYTES;
    chunks = [all.subarray(0, KEPT_START), all.subarray(-KEPT_END)];
    held = MAX_EXCERPT_BYTES;
  };
  return {
    add(chunk) {
      chunks.push(chunk);
      held += chunk.length;
      if (held > 4 * MAX_EXCERPT_BYTES) trim();
    },
    text() {
      if (dropped === 0 && held <= MAX_EXCERPT_BYTES) return Buffer.concat(chunks).toString();
      trim();
      return chunks.join(`\n[${dropped} bytes left out]\n`);
    },
  };
}

export function excerptOf(bytes: Buffer): string {
  const excerpt = createExcerpt();
  excerpt.add(bytes);
  return excerpt.text();
}

/** What a command prints. Until it has started, that is what the sandbox has to say. */
export interface Capture extends Excerpt {
  /** Counts against the limit, and keeps nothing. */
  count(chunk: Buffer): void;
  /** Takes standard output that has a pipe of its own, on which the sandbox itself says nothing. */
  addReply(chunk: Buffer): void;
  reply(): Buffer;
  onFlood(listener: () => void): void;
  started(): boolean;
}

export function createCapture(maxBytes: number): Capture {
  const excerpt = createExcerpt();
  const reply: Buffer[] = [];
  let before: Buffer | undefined = Buffer.alloc(0);
  let bytes = 0;
  let flooded: (() => void) | undefined;
  const count = (chunk: Buffer): void => {
    bytes += chunk.length;
    if (bytes > maxBytes) flooded?.();
  };
  const add = (chunk: Buffer): void => {
    count(chunk);
    if (!before) return void excerpt.add(chunk);
    before = Buffer.concat([before, chunk]);
    const at = before.indexOf(STARTED);
    if (at < 0) return;
    excerpt.add(before.subarray(at + STARTED.length));
    before = undefined;
  };
  return {
    add,
    count,
    addReply(chunk) {
      count(chunk);
      excerpt.add(chunk);
      reply.push(chunk);
    },
    reply: () => Buffer.concat(reply),
    onFlood(listener) {
      flooded = listener;
    },
    started: () => !before,
    text: () => before?.toString() ?? excerpt.text(),
  };
}
