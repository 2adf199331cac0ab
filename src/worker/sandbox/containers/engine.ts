/** Podman or Docker, and what differs between them. */
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import type { Limits } from "../../../domain/policy/limits.ts";
import { messageOf } from "../../../util/errors.ts";
import { execute, isRoot, NOBODY } from "../folders.ts";
import { sealed } from "../process/descriptors.ts";
import { kill, procFile } from "../process/processes.ts";
import { exitOf, type Launched, type Stdio } from "../process/supervise.ts";
import { findProgram } from "../programs.ts";
import { SandboxError } from "../sandbox.ts";
import { scratchPath } from "../scratch.ts";

const KILL_AGAIN_MS = 100;

export interface Engine {
  program: string;
  isPodman: boolean;
  /** The control groups with which it can hold a container to a limit. */
  controls: string[];
  /** For every container. */
  flags: string[];
  /** Who must own the mounts on the host. */
  owner?: number;
  /** The user of Benchgate's own tasks, and the flags that make that user the owner of the mounts. */
  plainUser: { uid: number; flags: string[] };
  /** Whether a container's root is only the user who runs Benchgate. */
  rootless: boolean;
  /** Rejects with a SandboxError that holds what the engine said. */
  call(args: string[], options?: { signal?: AbortSignal; timeout?: number }): Promise<string>;
}

export async function findEngine(): Promise<Engine> {
  const failures: string[] = [];
  for (const program of ["podman", "docker"].flatMap((name) => findProgram(name) ?? [])) {
    try {
      return await describe(program);
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  throw new SandboxError(failures.join("; ") || "neither podman nor docker is installed");
}

async function describe(program: string): Promise<Engine> {
  const call: Engine["call"] = async (args, options = { timeout: 600_000 }) => {
    try {
      return (await execute(program, args, { ...options, maxBuffer: 256 * 1024 * 1024 })).stdout.trim();
    } catch (error) {
      const { stdout = "", stderr = "", killed } = error as { stdout?: string; stderr?: string; killed?: boolean };
      const said = killed ? "it ran out of time" : (stdout + stderr).trim().slice(-2000) || messageOf(error);
      throw new SandboxError(`${program} ${args[0]} failed: ${said}`);
    }
  };
  const info = JSON.parse(await call(["info", "--format", "{{json .}}"], { timeout: 30_000 }));
  if (info.ServerErrors?.length) throw new SandboxError(`${program}: ${info.ServerErrors[0]}`);
  const isPodman = "host" in info;
  const rootless = isPodman ? info.host.security.rootless : !!info.SecurityOptions?.includes("name=rootless");
  const controls = isPodman
    ? (info.host.cgroupControllers ?? [])
    : [info.MemoryLimit && "memory", info.PidsLimit && "pids"];
  return {
    program,
    isPodman,
    rootless,
    flags: isPodman ? podmanFlags() : [],
    controls,
    call,
    ...usersOf(isPodman, rootless),
  };
}

/** Left alone, podman adds writable folders, and fails by asking for higher limits than Benchgate itself has. */
function podmanFlags(): string[] {
  const limit = (name: string, label: string, most: string): string => {
    const own = new RegExp(`^Max ${label} +\\S+ +(\\d+)`, "m").exec(procFile("self/limits"))?.[1];
    return `--ulimit=${name}=${Math.min(Number(own ?? Infinity), Number(procFile(most)))}`;
  };
  const limits = [limit("nofile", "open files", "sys/fs/nr_open"), limit("nproc", "processes", "sys/kernel/pid_max")];
  return [...limits, "--http-proxy=false", "--image-volume=ignore", "--read-only-tmpfs=false"];
}

function usersOf(isPodman: boolean, rootless: boolean): Pick<Engine, "owner" | "plainUser"> {
  const user = (uid: number, gid: number, ...flags: string[]): Engine["plainUser"] => ({
    uid,
    flags: [`--user=${uid}:${gid}`, ...flags],
  });
  const [uid, gid] = [process.getuid?.() ?? 0, process.getgid?.() ?? 0];
  if (rootless) return { plainUser: isPodman ? user(uid, gid, "--userns=keep-id") : user(0, 0) };
  if (!isRoot()) return { plainUser: user(uid, gid) };
  return { owner: NOBODY, plainUser: user(NOBODY, NOBODY) };
}

/**
 * Under podman, Benchgate watches memory and processes itself and can say which ran out,
 * so the kernel's limits are only a backstop there.
 */
export function limitFlags({ controls, isPodman }: Engine, { memoryMb, processes }: Limits): string[] {
  const room = isPodman ? 2 : 1;
  return [
    ...(controls.includes("memory") ? [`--memory=${room * memoryMb}m`] : []),
    ...(controls.includes("pids") ? [`--pids-limit=${room * processes}`] : []),
  ];
}

export interface Container {
  name: string;
  /** `args` are those of the engine's `run`. */
  launch(args: string[], stdio: Stdio): Launched;
  remove(): Promise<void>;
}

/** A container is no child of Benchgate's, so a small process waits to remove it, which it also does if Benchgate dies. */
export function newContainer(engine: Engine): Container {
  const name = `benchgate-${randomUUID()}`;
  const pidFile = scratchPath();
  const script = 'read -r _; exec "$0" rm --force --volumes "$1"';
  const undertaker = spawn("/bin/sh", ["-c", script, engine.program, name], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  const removed = new Promise((resolve) => undertaker.on("error", resolve).on("exit", resolve));
  const own = engine.isPodman ? [`--pidfile=${pidFile}`] : [];
  return {
    name,
    launch(args, stdio) {
      const child = spawn(engine.program, ["run", `--name=${name}`, "--stop-timeout=0", ...own, ...args], {
        stdio: sealed(stdio),
        detached: true,
      });
      const root = (): number | undefined => pidIn(pidFile);
      let again: NodeJS.Timeout | undefined;
      const end = (): void => {
        clearTimeout(again);
        if (child.exitCode !== null || child.signalCode !== null) return;
        const pid = root();
        if (pid) kill(pid);
        // Until the container has started, there is nothing to kill.
        else if (engine.isPodman) again = setTimeout(end, KILL_AGAIN_MS);
        else engine.call(["kill", name]).catch(() => setTimeout(end, KILL_AGAIN_MS));
      };
      return { ...exitOf(child), root, kill: end };
    },
    async remove() {
      undertaker.stdin.end();
      await removed;
      rmSync(pidFile, { force: true });
    },
  };
}

function pidIn(file: string): number | undefined {
  try {
    return Number(readFileSync(file, "latin1")) || undefined;
  } catch {
    return undefined;
  }
}
