/** What Linux's /proc says of a command's processes. On other systems it says nothing. */
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";

const FEW_PIDS = 32;

export interface ProcessUsage {
  /** Threads count, as they do for the kernel's own limit. */
  processes: number;
  /** Counts a page that processes share once for each of them. */
  residentBytes: number;
  pids: number[];
}

/** A process may end at any moment, and takes its files in /proc with it. */
function ifAlive<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const procFile = (path: string): string => ifAlive(() => readFileSync(`/proc/${path}`, "utf8")) ?? "";
const field = (text: string, name: string): number => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(text)?.[1]);
const allPids = (): number[] => (ifAlive(() => readdirSync("/proc")) ?? []).map(Number).filter((pid) => pid > 0);

/** Follows `root` and its descendants. A process outside the family is read once and never again. */
export function followFamily(root: number): () => ProcessUsage {
  let strangers = new Set<number>();
  let family = new Set([root]);
  return () => {
    const alive = allPids();
    const statuses = new Map(alive.filter((pid) => !strangers.has(pid)).map((pid) => [pid, procFile(`${pid}/status`)]));
    const belongs = (pid: number): boolean => {
      const status = statuses.get(pid);
      // A parent that ended just now hands its children on, so they are decided at the next look.
      return family.has(pid) || (!!status && belongs(field(status, "PPid")));
    };
    const pids = [...statuses.keys()].filter(belongs);
    const isOrphaned = (pid: number): boolean => statuses.get(field(statuses.get(pid) ?? "", "PPid")) === "";
    family = new Set(pids);
    strangers = new Set(alive.filter((pid) => !family.has(pid) && !isOrphaned(pid)));
    const sum = (name: string): number =>
      pids.reduce((all, pid) => all + (field(statuses.get(pid) ?? "", name) || 0), 0);
    return {
      processes: sum("Threads"),
      residentBytes: 1024 * (sum("RssAnon") + sum("RssShmem") + sum("VmSwap")),
      pids,
    };
  };
}

/** Memory with each shared page counted once. It is slow to read, and a process can hide it, which counts in full. */
export function proportionalBytes(pids: number[]): number {
  const kilobytes = pids.map((pid) => {
    const rollup = procFile(`${pid}/smaps_rollup`);
    const shares = field(rollup, "Pss_Anon") + field(rollup, "Pss_Shmem") + field(rollup, "SwapPss");
    return shares || field(procFile(`${pid}/status`), "VmRSS") || 0;
  });
  return 1024 * kilobytes.reduce((all, one) => all + one, 0);
}

/** The size of files that are open but have no name, which no walk of a folder finds. */
export function namelessBytes(pids: number[]): number {
  const sizes = new Map<string, number>();
  for (const pid of pids) {
    for (const fd of ifAlive(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const path = `/proc/${pid}/fd/${fd}`;
      const stats = ifAlive(() => (readlinkSync(path).endsWith(" (deleted)") ? statSync(path) : undefined));
      if (stats) sizes.set(`${stats.dev}:${stats.ino}`, stats.blocks * 512);
    }
  }
  return [...sizes.values()].reduce((all, one) => all + one, 0);
}

/** The processes younger than `first` that inherited `variable`, written as NAME=value. */
export function heirsOf(first: number, variable: string): number[] {
  const last = Number(procFile("loadavg").split(" ").at(-1));
  const isYounger = (pid: number): boolean => (last >= first ? pid > first : pid > first || pid <= last);
  // After a short command, trying the few ids that were given out is quicker than listing every process.
  const candidates =
    last >= first && last - first < FEW_PIDS
      ? Array.from({ length: last - first }, (_, i) => first + 1 + i).filter((pid) => existsSync(`/proc/${pid}`))
      : allPids().filter(isYounger);
  return candidates.filter((pid) => procFile(`${pid}/environ`).split("\0").includes(variable));
}

/** Kills a process, or the group `-pid`, that may have ended already. */
export function kill(pid: number): void {
  ifAlive(() => process.kill(pid, "SIGKILL"));
}
