/** Runs one command to its end, the same way in every sandbox, and holds it to its limits. */
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, fchmodSync, openSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import type { Limits } from "../../../domain/policy/limits.ts";
import { messageOf } from "../../../util/errors.ts";
import { type Ran, type SandboxCommand, SandboxError } from "../sandbox.ts";
import { scratchPath } from "../scratch.ts";
import { type DiskWatch, hasRoom, watchDisk } from "./disk.ts";
import { type Capture, createCapture, openPipe, type Pipe } from "./output.ts";
import { followFamily, namelessBytes, type ProcessUsage, proportionalBytes } from "./processes.ts";

const MB = 1024 * 1024;
const LOOK_EVERY_MS = 100;
/** With no sandbox, a process that got away could hold a conversation open for ever. */
const LAST_WORDS_MS = 500;

export type Stdio = [number | "pipe" | "ignore", number | "pipe", number];

export interface Started {
  /** The exit code, as a shell gives it. Rejects if the sandbox itself failed. */
  exited: Promise<number>;
  /** Present where `Stdio` said "pipe". */
  stdin?: Writable | null;
  stdout?: Readable | null;
}

/** For a program that makes a sandbox. No command can signal it, so its death by a signal is the machine's doing. */
export function exitOf(child: ChildProcess): Started {
  const exited = once(child, "exit").then(([code, signal]) => code ?? Promise.reject(new Error(`it got ${signal}`)));
  return { exited, stdin: child.stdin, stdout: child.stdout };
}

export interface Launched extends Started {
  /** The process from which all of the command's descend, once that is known. */
  root(): number | undefined;
  /** Ends all of the command's processes. */
  kill(): void;
  /** Ends what may outlive the first of them. */
  sweep?(): void;
  /** Disk space in use outside the folders. */
  layerBytes?(): Promise<number>;
}

export interface Supervision {
  command: SandboxCommand;
  limits: Limits;
  writable: string[];
  launch(stdio: Stdio): Launched;
}

/** `ending` is why Benchgate ended the command, if it did. */
type Ended = { ending?: Ran["ending"]; exitCode: number; endedAtMs: number };

type End = (ending: Ran["ending"]) => void;

export async function supervise(supervision: Supervision): Promise<Ran> {
  const { command, limits } = supervision;
  const input = typeof command.stdin === "string" ? openText(command.stdin) : undefined;
  const output = createCapture(limits.outputMb * MB);
  const { writer, close } = await openPipe(output.add);
  let apart: Pipe | undefined;
  let ended: Ended;
  try {
    if (command.keepReply) apart = await openPipe(output.addReply);
    command.signal.throwIfAborted();
    const isConversation = typeof command.stdin === "function";
    ended = await follow(
      supervision,
      isConversation ? ["pipe", "pipe", writer] : [input?.fd ?? "ignore", apart?.writer ?? writer, writer],
      output,
    );
  } finally {
    apart?.close();
    close();
    input?.close();
  }
  command.signal.throwIfAborted();
  const { ending, exitCode, endedAtMs } = ended;
  if (!output.started() && ending !== "stopped")
    throw new SandboxError(`The sandbox did not start: ${output.text().trim() || (ending ?? `exit code ${exitCode}`)}`);
  const byItself = !ending || (ending === "exited" && exitCode !== 128 + constants.signals.SIGKILL);
  const printed = { output: output.text(), ...(apart && { reply: output.reply() }) };
  return { ending: ending ?? "exited", ...(byItself && { exitCode }), ...printed, endedAtMs };
}

async function follow(supervision: Supervision, stdio: Stdio, output: Capture): Promise<Ended> {
  const { command, limits, writable } = supervision;
  const isDiskFull = watchDisk(writable, limits.diskMb * MB);
  const launched = supervision.launch(stdio);
  let ending: Ended["ending"];
  const end: End = (reason) => {
    ending ??= reason;
    launched.kill();
  };
  const stop = (): void => end("stopped");
  output.onFlood(() => end("output"));
  launched.stdout?.on("data", output.count);
  const timer = setInterval(createWatch(supervision, launched, isDiskFull, end), LOOK_EVERY_MS);
  for (const signal of [command.signal, command.stop]) signal?.addEventListener("abort", stop);
  if (command.stop?.aborted) stop();
  converse(command, launched, () => end("exited"));
  let ended: Ended;
  try {
    ended = { exitCode: await launched.exited, ending, endedAtMs: Date.now() };
  } catch (error) {
    throw new SandboxError(`The sandbox failed: ${messageOf(error)}`);
  } finally {
    clearInterval(timer);
    for (const signal of [command.signal, command.stop]) signal?.removeEventListener("abort", stop);
    output.onFlood(() => {});
    launched.sweep?.();
    if (launched.stdout) setTimeout(() => launched.stdout?.destroy(), LAST_WORDS_MS).unref();
  }
  if (ended.ending === "disk" || writable.every(hasRoom)) return ended;
  if (await isDiskFull(async () => 0)) return { ...ended, ending: "disk" };
  throw new SandboxError("The worker's disk is full. Free some space, or point TMPDIR at a larger disk.");
}

/** A file, unlike a socket, can be opened again as /dev/stdin. */
function openText(text: string): { fd: number; close(): void } {
  const path = scratchPath();
  writeFileSync(path, text);
  const fd = openSync(path, "r");
  fchmodSync(fd, 0o644);
  const close = (): void => {
    closeSync(fd);
    rmSync(path, { force: true });
  };
  return { fd, close };
}

function converse({ stdin }: SandboxCommand, { stdin: input, stdout }: Started, done: () => void): void {
  if (typeof stdin !== "function" || !input || !stdout) return;
  // A command may stop listening at any time, which the conversation learns from the end of its output.
  input.on("error", () => {});
  stdin(input, stdout).then(done, done);
}

function createWatch(
  { command, limits }: Supervision,
  launched: Launched,
  isDiskFull: DiskWatch,
  end: End,
): () => void {
  const startedAt = performance.now();
  let look: (() => ProcessUsage) | undefined;
  let usage: ProcessUsage = { processes: 0, residentBytes: 0, pids: [] };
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
