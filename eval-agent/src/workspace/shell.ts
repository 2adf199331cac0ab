import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import type { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";

const SHELL = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";
/** `GIT_CONFIG_KEY_0` holds the name of a setting, and git refuses to run if it goes missing. */
const SECRET = /(?<!^GIT_CONFIG_)KEY|TOKEN|SECRET|PASSW|CREDENTIAL/i;
/** Kept from each end of a stream, so that a command that prints without end takes bounded memory. */
const KEPT_CHARACTERS = 1_000_000;
/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** How long to wait for the pipes of a finished shell, which its background children may hold open. */
const DRAIN_MS = 100;

interface ShellOptions {
  cwd: string;
  signal: AbortSignal;
  waitMs: number;
  /** Leave the command running when the wait is over. It still ends with this process. */
  isBackground?: boolean;
  stdin?: string;
  env?: Record<string, string>;
}

interface ShellResult {
  stdout: string;
  stderr: string;
  /** Absent if the command outlasted the wait. */
  code?: number;
}

const groups = new Set<number>();
process.on("exit", () => groups.forEach(endGroup));

/** Runs a script in a process group of its own, without the variables that look like secrets. */
export function runShell(script: string, options: ShellOptions): Promise<ShellResult> {
  const { cwd, signal, waitMs, isBackground, stdin, env } = options;
  signal.throwIfAborted();
  const inherited = Object.entries(process.env).filter(([name]) => !SECRET.test(name));
  const child = spawn(SHELL, ["-c", script], {
    cwd,
    detached: true,
    env: { ...Object.fromEntries(inherited), ...env },
  });
  const stdout = capture(child.stdout);
  const stderr = capture(child.stderr);
  // A command is free to exit without reading its input.
  child.stdin.on("error", () => {}).end(stdin);
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    const { pid } = child;
    if (pid === undefined) return;
    groups.add(pid);
    let code: number | undefined;
    const cancel = (): void => endGroup(pid);
    const finish = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", cancel);
      if (code === undefined && !isBackground) endGroup(pid);
      if (signal.aborted) reject(signal.reason);
      else resolve({ stdout: stdout(), stderr: stderr(), code });
    };
    let timer = setTimeout(finish, Math.min(waitMs, LONGEST_TIMER_MS));
    signal.addEventListener("abort", cancel);
    child.on("exit", (status, killedBy) => {
      code = killedBy ? 128 + constants.signals[killedBy] : (status ?? 0);
      if (!signalGroup(pid, 0)) groups.delete(pid);
      clearTimeout(timer);
      timer = setTimeout(() => setImmediate(finish), DRAIN_MS);
    });
    child.on("close", finish);
  });
}

function endGroup(pid: number): void {
  if (groups.delete(pid)) signalGroup(pid, "SIGKILL");
}

/** Whether the group still had a process to signal. */
function signalGroup(pid: number, signal: "SIGKILL" | 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

/** Starts reading a stream, and returns a function that gives its text so far. */
function capture(stream: Readable): () => string {
  let head = "";
  let tail = "";
  let total = 0;
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const room = KEPT_CHARACTERS - head.length;
    total += chunk.length;
    head += chunk.slice(0, room);
    tail += chunk.slice(room);
    if (tail.length > 2 * KEPT_CHARACTERS) tail = tail.slice(-KEPT_CHARACTERS);
  });
  return () => {
    const end = tail.slice(-KEPT_CHARACTERS);
    const dropped = total - head.length - end.length;
    return stripVTControlCharacters(dropped > 0 ? `${head}\n[${dropped} characters dropped]\n${end}` : head + end);
  };
}
