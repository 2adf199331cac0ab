import type { IOType } from "node:child_process";
import { openSync, readdirSync } from "node:fs";
import { procFile } from "./processes.ts";

const CLOSE_ON_EXEC = 0o2000000;

let inherited: { fds: number[]; nothing: number } | undefined;

/** Whoever started Benchgate may have left it open files, which Node would pass on. A child gets /dev/null for them. */
export function sealed(stdio: (IOType | number)[]): (IOType | number)[] {
  inherited ??= {
    fds: readdirSync("/proc/self/fd").map(Number).filter(isPassedOn),
    nothing: openSync("/dev/null", "r"),
  };
  const { fds, nothing } = inherited;
  const length = Math.max(stdio.length, ...fds.map((fd) => fd + 1));
  return Array.from({ length }, (_, fd) => stdio[fd] ?? (fds.includes(fd) ? nothing : "ignore"));
}

function isPassedOn(fd: number): boolean {
  const flags = /^flags:\s+(\d+)/m.exec(procFile(`self/fdinfo/${fd}`))?.[1];
  return flags !== undefined && (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
}
