/** Runs one command to its end, the same way in every sandbox, and holds it to its limits. */
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, fchmodSync, openSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import type { Limits } from "../../domain/limits.ts";
import { messageOf } from "../../domain/problem.ts";
import { type DiskWatch, watchDisk } from "./disk.ts";
import { createExcerpt, openPipe } from "./output.ts";
import { followFamily, namelessBytes, proportionalBytes, type Usage } from "./processes.ts";
import { type Command, type Ran, SandboxError } from "./sandbox.ts";
import { STARTED } from "./shell.ts";

const MB = 1024 * 1024;
const LOOK_EVERY_MS = 100;
/** With no sandbox, a process that got away may hold the output open for ever. */
const DRAIN_MS = 500;

export type Stdio = [number | "pipe" | "ignore", number | "pipe", number];

export interface Launched {
  child: ChildProcess;
  /** The process from which all of the command's descend, once that is known. */
  root(): number | undefined;
  /** Ends all of the command's processes, and so `child`. */
  kill(): void;
  /** Ends what may outlive `child`. */
  sweep?(): void;
  /** Disk space in use outside the folders. */
  layerBytes?(): Promise<number>;
}

export interface Supervision {
  command: Command;
  limits: Limits;
  /** A folder of the cell that commands cannot see. */
  folder: string;
  writable: string[];
  launch(stdio: Stdio): Launched;
}

type End = (ending: Ran["ending"]) => void;

export async function supervise(supervision: Supervision): Promise<Ran> {
  const { command, limits } = supervision;
  const isDiskFull = watchDisk(supervision.writable, limits.diskMb * MB);
  const { reader, writer } = await openPipe();
  const launched = start(supervision, writer, reader);
  let ending: Ran["ending"] | undefined;
  const end: End = (reason) => {
    ending ??= reason;
    launched.kill();
  };
  const stop = (): void => end("stopped");
  const output = capture(reader, launched.child, limits, end);
  const timer = setInterval(createWatch(supervision, launched, isDiskFull, end), LOOK_EVERY_MS);
  for (const signal of [command.signal, command.stop]) signal?.addEventListener("abort", stop);
  if (command.stop?.aborted) stop();
  converse(command, launched.child, () => end("exited"));

  let exitCode: number;
  let endedAtMs: number;
  try {
    const [code, signal] = (await once(launched.child, "exit")) as [number | null, NodeJS.Signals];
    exitCode = code ?? 128 + constants.signals[signal];
    endedAtMs = Date.now();
  } catch (error) {
    throw new SandboxError(`The sandbox did not start: ${messageOf(error)}`);
  } finally {
    clearInterval(timer);
    for (const signal of [command.signal, command.stop]) signal?.removeEventListener("abort", stop);
    launched.sweep?.();
    await drain(reader);
  }
  command.signal.throwIfAborted();
  if (!output.started() && ending !== "stopped")
    throw new SandboxError(`The sandbox did not start: ${output.text().trim() || (ending ?? `exit code ${exitCode}`)}`);
  const byItself = !ending || (ending === "exited" && exitCode !== 128 + constants.signals.SIGKILL);
  return { ending: ending ?? "exited", ...(byItself && { exitCode }), output: output.text(), endedAtMs };
}

function start({ command, folder, launch }: Supervision, writer: number, reader: Socket): Launched {
  let input: number | undefined;
  try {
    command.signal.throwIfAborted();
    if (typeof command.stdin === "function") return launch(["pipe", "pipe", writer]);
    if (command.stdin) input = openText(`${folder}/input`, command.stdin);
    return launch([input ?? "ignore", writer, writer]);
  } catch (error) {
    reader.destroy();
    throw error;
  } finally {
    closeSync(writer);
    if (input !== undefined) closeSync(input);
  }
}

/** A file, unlike a socket, can be opened again as /dev/stdin. */
function openText(path: string, text: string): number {
  writeFileSync(path, text);
  const fd = openSync(path, "r");
  fchmodSync(fd, 0o644);
  return fd;
}

function converse({ stdin }: Command, { stdin: input, stdout }: ChildProcess, done: () => void): void {
  if (typeof stdin !== "function" || !input || !stdout) return;
  // A command may stop listening at any time, which the conversation learns from the end of its output.
  input.on("error", () => {});
  stdin(input, stdout).then(done, done);
}

function capture(
  reader: Socket,
  child: ChildProcess,
  limits: Limits,
  end: End,
): { started(): boolean; text(): string } {
  const excerpt = createExcerpt();
  let before: Buffer | undefined = Buffer.alloc(0);
  let bytes = 0;
  const count = (chunk: Buffer): void => {
    bytes += chunk.length;
    if (bytes > limits.outputMb * MB) end("output");
  };
  child.stdout?.on("data", count);
  reader.on("data", (chunk: Buffer) => {
    let own = chunk;
    if (before) {
      before = Buffer.concat([before, chunk]);
      const at = before.indexOf(STARTED);
      if (at < 0) return;
      own = before.subarray(at + STARTED.length);
      before = undefined;
    }
    excerpt.add(own);
    count(own);
  });
  return { started: () => !before, text: () => before?.toString() ?? excerpt.text() };
}

async function drain(reader: Socket): Promise<void> {
  if (reader.closed) return;
  const timer = setTimeout(() => setImmediate(() => reader.destroy()), DRAIN_MS);
  await once(reader, "close");
  clearTimeout(timer);
}

function createWatch(
  { command, limits }: Supervision,
  launched: Launched,
  isDiskFull: DiskWatch,
  end: End,
): () => void {
  const startedAt = performance.now();
  let look: (() => Usage) | undefined;
  let usage: Usage = { processes: 0, residentBytes: 0, pids: [] };
  let measuring = false;
  const elsewhere = async (): Promise<number> => namelessBytes(usage.pids) + ((await launched.layerBytes?.()) ?? 0);
  const measure = async (): Promise<void> => {
    measuring = true;
    if (await isDiskFull(elsewhere).catch(() => false)) end("disk");
    measuring = false;
  };
  return () => {
    if (performance.now() - startedAt > command.timeoutS * 1000) return end("timeout");
    const root = launched.root();
    if (root) look ??= followFamily(root);
    usage = look?.() ?? usage;
    const memory = limits.memoryMb * MB;
    if (usage.residentBytes > memory && proportionalBytes(usage.pids) > memory) return end("memory");
    if (usage.processes > limits.processes) return end("processes");
    if (!measuring) void measure();
  };
}
