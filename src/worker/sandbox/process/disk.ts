/** Measures the disk space that a command uses. */
import { type StatsFs, statfsSync } from "node:fs";
import { execute } from "../folders.ts";

/** Others may free space as fast as a command takes it, so the folders are walked this often in any case. */
const WALK_EVERY_MS = 5000;

/** A disk also fills up with empty files, so each counts as one block of the usual size. */
const BYTES_PER_FILE = 4096;

/** A disk can refuse writes before it reports no free space at all, so this little counts as full. */
const MIN_FREE_BYTES = 1024 * 1024;

/** Whether the limit is passed, counting the bytes that are in use `elsewhere`. */
export type DiskWatch = (elsewhere: () => Promise<number>) => Promise<boolean>;

/** Walking is slow, so between regular walks one is made only when the disk has lost enough to pass `limit`. */
export function watchDisk(folders: string[], limit: number): DiskWatch {
  const look = (): { disks: StatsFs[]; at: number } => ({
    disks: folders.map((folder) => statfsSync(folder)),
    at: performance.now(),
  });
  let last = { ...look(), used: 0 };
  return async (elsewhere) => {
    const now = look();
    const atMost = last.used + Math.max(...now.disks.map((disk, i) => bytesLost(last.disks[i] ?? disk, disk)));
    if (atMost <= limit && now.at - last.at < WALK_EVERY_MS) return false;
    const [space, files] = await Promise.all([du("-k", folders), du("--inodes", folders)]);
    const seen = Math.max(space.total * 1024 + (await elsewhere()), files.total * BYTES_PER_FILE);
    // What a command hides from the walk is charged all that the disk has lost.
    last = { ...now, used: space.hidden ? Math.max(seen, atMost) : seen };
    return last.used > limit;
  };
}

/** On a disk with no room, a command that is within its limit fails through no fault of its own. */
export function hasRoom(folder: string): boolean {
  try {
    const { bavail, bsize } = statfsSync(folder);
    return bavail * bsize > MIN_FREE_BYTES;
  } catch {
    // With no sandbox, a command can remove its own folder.
    return true;
  }
}

function bytesLost(before: StatsFs, after: StatsFs): number {
  return Math.max(0, (before.bfree - after.bfree) * after.bsize, (before.ffree - after.ffree) * BYTES_PER_FILE);
}

async function du(unit: string, folders: string[]): Promise<{ total: number; hidden: boolean }> {
  const options = { env: { PATH: process.env.PATH, LC_ALL: "C" } };
  const { stdout, stderr } = await execute("du", ["-sc", unit, "--", ...folders], options).catch(
    (failure: { stdout?: string; stderr?: string }) => failure,
  );
  const total = /(\d+)\s+total\n$/.exec(stdout ?? "")?.[1];
  return { total: Number(total ?? 0), hidden: !total || !!stderr?.includes("Permission denied") };
}
