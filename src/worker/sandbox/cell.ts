/** What the cells of every sandbox have in common. */
import { chmodSync } from "node:fs";
import { handOver, removeTree } from "./folders.ts";
import type { Mount, Remove, SandboxInstance, SandboxPlan } from "./sandbox.ts";
import { scratchFolder } from "./scratch.ts";

export const HOME = "/home/agent";

export interface CellFolders {
  home: string;
  tmp: string;
  /** All that counts against the limit on disk space. */
  writable: string[];
}

export function makeCellFolders(plan: SandboxPlan): CellFolders {
  const [home, tmp] = [scratchFolder(), scratchFolder()];
  return { home, tmp, writable: [home, tmp, ...plan.mounts.filter((m) => m.writable).map((m) => m.host)] };
}

export async function removeCellFolders({ home, tmp }: CellFolders, remove: Remove = removeTree): Promise<void> {
  await Promise.all([remove(home), remove(tmp)]);
}

export function baseEnv(path: string[], home: string, tmp: string): SandboxInstance["env"] {
  const fixed = { USER: "agent", SHELL: "/bin/bash", LANG: "C.UTF-8", TZ: "UTC", TERM: "dumb" };
  return { ...fixed, PATH: path.join(":"), HOME: home, TMPDIR: tmp };
}

/** The files of /etc that would otherwise tell of the host's users and network. */
export function identityFiles(uid: number): Record<string, string> {
  return {
    passwd: `agent:x:${uid}:${uid}::${HOME}:/bin/bash\n`,
    group: `agent:x:${uid}:\n`,
    hosts: "127.0.0.1 localhost sandbox\n::1 localhost\n",
  };
}

/** The plan's mounts and the cell's own. Shared memory is a folder on disk too, so that one limit covers it. */
export function mountsOf(plan: SandboxPlan, { home, tmp }: CellFolders): Mount[] {
  const own = [
    { host: home, at: HOME },
    { host: tmp, at: "/tmp" },
    { host: tmp, at: "/dev/shm" },
  ];
  return [...own.map((mount) => ({ ...mount, writable: true })), ...plan.mounts];
}

/** The socket's folder is what keeps the machine's other users from it. */
export async function admit(owner: number | undefined, mounts: Mount[], socket: string | undefined): Promise<void> {
  for (const { host } of mounts) await handOver(host, owner);
  if (socket) chmodSync(socket, 0o666);
}
