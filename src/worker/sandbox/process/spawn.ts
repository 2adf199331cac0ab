/** Starts programs so that they inherit nothing from Benchgate, and cleans up after them if Benchgate is killed. */
import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import type { Writable } from "node:stream";
import { inheritableDescriptors } from "./processes.ts";

export type Stdio = (IOType | number)[];

let inherited: { fds: number[]; devNull: number } | undefined;

/** Starts a program in a session of its own, with no variables but `env` and no open files but `stdio`. */
export async function spawnInSession(
  program: string,
  args: string[],
  stdio: Stdio,
  env: NodeJS.ProcessEnv,
): Promise<ChildProcess & { pid: number }> {
  const child = spawn(program, args, { env, cwd: "/", detached: true, stdio: hidingInherited(stdio) });
  await once(child, "spawn");
  return child as ChildProcess & { pid: number };
}

/** Whoever started Benchgate may have left it open files, which Node would pass on. A child gets /dev/null for them. */
function hidingInherited(stdio: Stdio): Stdio {
  inherited ??= { fds: inheritableDescriptors(), devNull: openSync("/dev/null", "r") };
  const { fds, devNull } = inherited;
  const length = Math.max(stdio.length, ...fds.map((fd) => fd + 1));
  return Array.from({ length }, (_, fd) => stdio[fd] ?? (fds.includes(fd) ? devNull : "ignore"));
}

/** Each line replaces the list of groups to kill. The input ends when Benchgate does, however it dies. */
const WATCHDOG = "while read -r line; do groups=$line; done; kill -s KILL -- $groups";

const watchedGroups = new Set<number>();
let watchdog: Writable | undefined;

/** Has the process group that `child` leads killed if Benchgate dies before `child` has exited. */
export function killGroupOnDeath(child: ChildProcess & { pid: number }): void {
  const tellWatchdog = (): void => {
    if (!watchdog?.writable) {
      const shell = spawn("/bin/sh", ["-c", WATCHDOG], {
        env: {},
        detached: true,
        stdio: ["pipe", "ignore", "ignore"],
      });
      shell.on("error", () => {}).unref();
      watchdog = shell.stdin?.on("error", () => {});
    }
    watchdog?.write(`${[...watchedGroups].join(" ")}\n`);
  };
  watchedGroups.add(-child.pid);
  tellWatchdog();
  child.once("exit", () => {
    watchedGroups.delete(-child.pid);
    tellWatchdog();
  });
}
