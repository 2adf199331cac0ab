/** Gives each trial its own copy of a workspace. */
import { removeTree, removeTrees } from "../sandbox/folders.ts";
import { scratchPath } from "../sandbox/scratch.ts";
import { copyTree } from "./tree.ts";

const MAX_SPARES = 16;

/** Removing a folder waits for the disk, so folders are gathered for this long and one program removes them all. */
const GATHER_MS = 500;

export interface Copies {
  /** A new copy of `original`, which is the caller's to discard. */
  take(original: string): Promise<string>;
  /** Removes a tree while other work goes on. */
  discard(folder: string): void;
  close(): Promise<void>;
}

/** A large workspace's next copy is made while a trial runs, which mostly waits for its model. */
export function createCopies(): Copies {
  const closing = new AbortController();
  const spares = new Map<string, Promise<string | undefined>>();
  const large = new Set<string>();
  const chores = new Set<Promise<unknown>>();

  const inBackground = (chore: Promise<unknown>): void => {
    // What cannot be removed now goes with the scratch folder.
    const settled = chore.catch(() => {}).finally(() => chores.delete(settled));
    chores.add(settled);
  };
  const discarded: string[] = [];
  let gathering: NodeJS.Timeout | undefined;
  const sweep = (): void => {
    clearTimeout(gathering);
    if (discarded.length) inBackground(removeTrees(discarded.splice(0)));
  };
  const discard = (folder: string): void => {
    if (discarded.push(folder) === 1) gathering = setTimeout(sweep, GATHER_MS).unref();
  };

  async function copy(original: string): Promise<string> {
    const to = scratchPath();
    try {
      if ((await copyTree(original, to, closing.signal)) === "large") large.add(original);
      return to;
    } catch (error) {
      discard(to);
      throw error;
    }
  }

  function drop(original: string): void {
    inBackground(Promise.resolve(spares.get(original)).then((spare) => (spare ? removeTree(spare) : undefined)));
    spares.delete(original);
  }

  function makeSpare(original: string): void {
    if (spares.has(original)) return;
    const [oldest] = spares.keys();
    if (oldest && spares.size >= MAX_SPARES) drop(oldest);
    spares.set(
      original,
      copy(original).catch(() => undefined),
    );
  }

  return {
    async take(original) {
      const spare = spares.get(original);
      spares.delete(original);
      const taken = (await spare) ?? (await copy(original));
      if (large.has(original)) makeSpare(original);
      return taken;
    },
    discard,
    async close() {
      closing.abort();
      for (const original of spares.keys()) drop(original);
      for (sweep(); chores.size; sweep()) await Promise.all(chores);
    },
  };
}
