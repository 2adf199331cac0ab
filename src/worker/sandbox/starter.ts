/**
 * Starts a shell in a session of its own. Forking a large Node process holds up its only thread for several
 * milliseconds, so on Linux a small shell that waits for orders does the forking.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import { quote } from "../../domain/shell.ts";
import { findProgram } from "./programs.ts";
import type { Started, Stdio } from "./supervise.ts";

interface Session extends Started {
  /** Of the session's leader. Absent if it never started. */
  pid: Promise<number | undefined>;
}

interface Porter {
  shell: ChildProcess;
  /** The next number that it prints. */
  answer(): Promise<number | undefined>;
}

const idle = new Set<Porter>();
let setsid: string | false | undefined;

export function startSession(script: string, env: Record<string, string>, stdio: Stdio): Session {
  setsid ??= (process.platform === "linux" && findProgram("setsid")) || false;
  if (setsid && !stdio.includes("pipe")) return throughPorter(setsid, script, env, stdio);
  const child = spawn("/bin/sh", ["-c", script], { env, stdio, detached: true });
  const exited = once(child, "exit").then(
    ([code, signal]) => code ?? 128 + constants.signals[signal as NodeJS.Signals],
  );
  return { exited, stdin: child.stdin, stdout: child.stdout, pid: Promise.resolve(child.pid) };
}

function throughPorter(setsid: string, script: string, env: Record<string, string>, [input, output]: Stdio): Session {
  const [porter = hirePorter()] = idle;
  idle.delete(porter);
  const orders = porter.shell.stdin as Socket;
  const answers = porter.shell.stdout as Socket;
  const path = (fd: Stdio[0]): string => (typeof fd === "number" ? `/proc/${process.pid}/fd/${fd}` : "/dev/null");
  const variables = Object.entries(env).map(([name, value]) => `${name}=${quote(value)}`);
  const session = `${quote(setsid)} /bin/sh -c ${quote(`echo $$ >&3; exec 3>&- <${path(input)} >${path(output)} 2>&1\n${script}`)}`;
  answers.ref();
  orders.write(`${variables.join(" ")} ${session} 3>&1; echo -$?\n`);
  const first = porter.answer();
  const hasStarted = (answer: number | undefined): answer is number => answer !== undefined && answer > 0;
  const exited = first.then(async (answer) => {
    const last = hasStarted(answer) ? await porter.answer() : answer;
    answers.unref();
    // A command that kills its parent has ended itself.
    if (last === undefined) return 137;
    idle.add(porter);
    return Math.abs(last);
  });
  return { exited, pid: first.then((answer) => (hasStarted(answer) ? answer : undefined)) };
}

/** It exits when Benchgate does, at the end of its orders. */
function hirePorter(): Porter {
  const shell = spawn("/bin/sh", [], { env: {}, cwd: "/", stdio: ["pipe", "pipe", "ignore"], detached: true });
  const lines = createInterface({ input: shell.stdout })[Symbol.asyncIterator]();
  const porter = { shell, answer: () => lines.next().then(({ done, value }) => (done ? undefined : Number(value))) };
  const dismiss = (): void => void idle.delete(porter);
  shell.on("error", dismiss).on("exit", dismiss).unref();
  (shell.stdin as Socket).on("error", dismiss).unref();
  return porter;
}
