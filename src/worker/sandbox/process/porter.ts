/**
 * Forking a large Node process holds up its only thread for several milliseconds, so on Linux a small shell that
 * waits for orders does the forking.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { readlinkSync } from "node:fs";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { quote } from "../../../util/shell.ts";
import { sealed } from "./descriptors.ts";
import type { Stdio } from "./supervise.ts";

/** Descriptor 3 ends when Benchgate does, however it dies. That ends the porter, even in the middle of an order. */
const WATCH = "{ read -r _; kill -s KILL 0; } <&3 >/dev/null & exec 3<&-\n";

interface Porter {
  shell: ChildProcess;
  hear?(line: string): void;
  /** With no status, the porter has died. */
  settle?(status?: number): void;
}

export interface Errand {
  /** As a shell gives it. Absent if the porter died first. */
  status: Promise<number | undefined>;
  /** Gives one byte to a program that waits on the porter's standard input. If none reads it, it is an empty order. */
  nudge(): void;
}

const idle = new Set<Porter>();

/** Runs one shell command with no variables but `env`. Each line that it prints goes to `hear`. */
export function sendPorter(command: string, env: Record<string, string>, hear: (line: string) => void): Errand {
  const [porter = hirePorter()] = idle;
  idle.delete(porter);
  const orders = porter.shell.stdin as Socket;
  const answers = porter.shell.stdout as Socket;
  const variables = Object.entries(env).map(([name, value]) => `${name}=${quote(value)}`);
  porter.hear = hear;
  const status = new Promise<number | undefined>((resolve) => {
    porter.settle = (code) => {
      answers.unref();
      if (code !== undefined) idle.add(porter);
      resolve(code);
    };
  });
  answers.ref();
  orders.write(`${variables.join(" ")} ${command}; echo "status $?"\n`);
  return { status, nudge: () => void orders.write("\n") };
}

/** A porter has none of Benchgate's descriptors, so it opens their files again. */
export function redirections([input, output, errors]: Stdio): string {
  const path = (fd: Stdio[0]): string => (typeof fd === "number" ? readlinkSync(`/proc/self/fd/${fd}`) : "/dev/null");
  return `<${quote(path(input))} >${quote(path(output))} 2>${errors === output ? "&1" : quote(path(errors))}`;
}

function hirePorter(): Porter {
  const stdio = sealed(["pipe", "pipe", "ignore", "pipe"]);
  const shell = spawn("/bin/sh", [], { env: {}, cwd: "/", stdio, detached: true });
  const [orders, answers, , lifeline] = shell.stdio as unknown as [Socket, Socket, null, Socket];
  const porter: Porter = { shell };
  const dismiss = (): void => {
    idle.delete(porter);
    lifeline.destroy();
    porter.settle?.();
  };
  createInterface({ input: answers }).on("line", (line) => {
    const code = /^status (\d+)$/.exec(line)?.[1];
    if (!code) porter.hear?.(line);
    else if (!lifeline.destroyed) porter.settle?.(Number(code));
  });
  answers.on("close", dismiss);
  shell.on("error", dismiss).unref();
  for (const socket of [orders, lifeline]) socket.on("error", dismiss).unref();
  orders.write(WATCH);
  return porter;
}
