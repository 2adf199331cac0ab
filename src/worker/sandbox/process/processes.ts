/** What Linux's /proc says of processes. On other systems it says nothing. */
import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { sumOf } from "../../../stats/numbers.ts";
import { unlessThrown } from "../../../util/errors.ts";

/** Linux's O_CLOEXEC, which Node's constants lack. */
const CLOSE_ON_EXEC = 0o2000000;

interface ProcessUsage {
  /** Threads count, as they do for the kernel's own limit. */
  processes: number;
  /** Counts a page that processes share once for each of them. */
  residentBytes: number;
  pids: number[];
}

export const procFile = (path: string): string => unlessThrown(() => readFileSync(`/proc/${path}`, "utf8")) ?? "";
const numbersIn = (folder: string): number[] =>
  (unlessThrown(() => readdirSync(folder)) ?? []).map(Number).filter(Number.isInteger);
const field = (text: string, name: string): number => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(text)?.[1]);

/** Gives a function that measures `root` and its descendants. An unrelated process is read once and never again. */
export function followProcessTree(root: number): () => ProcessUsage {
  let unrelated = new Set<number>();
  let tree = new Set([root]);
  return () => {
    const alive = numbersIn("/proc");
    const statuses = new Map(alive.filter((pid) => !unrelated.has(pid)).map((pid) => [pid, procFile(`${pid}/status`)]));
    const statusField = (pid: number, name: string): number => field(statuses.get(pid) ?? "", name);
    const isInTree = (pid: number): boolean =>
      tree.has(pid) || (!!statuses.get(pid) && isInTree(statusField(pid, "PPid")));
    // A parent that ended just now hands its children on, so where they belong is decided at the next look.
    const isOrphaned = (pid: number): boolean => statuses.get(statusField(pid, "PPid")) === "";
    const pids = [...statuses.keys()].filter(isInTree);
    tree = new Set(pids);
    unrelated = new Set(alive.filter((pid) => !tree.has(pid) && !isOrphaned(pid)));
    const total = (name: string): number => sumOf(pids, (pid) => statusField(pid, name) || 0);
    const residentBytes = 1024 * (total("RssAnon") + total("RssShmem") + total("VmSwap"));
    return { processes: total("Threads"), residentBytes, pids };
  };
}

/** Memory with each shared page counted once. It is slow to read. A process that hides it is counted in full. */
export function proportionalBytes(pids: number[]): number {
  const kilobytes = pids.map((pid) => {
    const rollup = procFile(`${pid}/smaps_rollup`);
    const shares = field(rollup, "Pss_Anon") + field(rollup, "Pss_Shmem") + field(rollup, "SwapPss");
    return shares || field(procFile(`${pid}/status`), "VmRSS") || 0;
  });
  return 1024 * sumOf(kilobytes, Number);
}

/** The size of files that are deleted but still open, which no walk of a folder finds. */
export function deletedFileBytes(pids: number[]): number {
  const sizes = new Map<string, number>();
  for (const path of pids.flatMap((pid) => numbersIn(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`))) {
    const stats = unlessThrown(() => (readlinkSync(path).endsWith(" (deleted)") ? statSync(path) : undefined));
    if (stats) sizes.set(`${stats.dev}:${stats.ino}`, stats.blocks * 512);
  }
  return sumOf([...sizes.values()], Number);
}

/** The processes started after `first` that have `variable`, written as NAME=value. Process ids can wrap around. */
export function processesWithVariable(variable: string, first: number): number[] {
  const newest = Number(procFile("loadavg").split(" ").at(-1));
  const isYounger = (pid: number): boolean => pid > first || (newest < first && pid <= newest);
  return numbersIn("/proc").filter(
    (pid) => isYounger(pid) && procFile(`${pid}/environ`).split("\0").includes(variable),
  );
}

/** The open files of this process that a child would inherit. */
export function inheritableDescriptors(): number[] {
  return numbersIn("/proc/self/fd").filter((fd) => {
    const flags = /^flags:\s+(\d+)/m.exec(procFile(`self/fdinfo/${fd}`))?.[1];
    return flags !== undefined && (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
  });
}

/** Kills a process, or the group `-pid`, that may have ended already. */
export function kill(pid: number): void {
  unlessThrown(() => process.kill(pid, "SIGKILL"));
}
