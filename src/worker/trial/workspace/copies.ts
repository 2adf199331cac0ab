/** Gives each trial its own copy of a workspace, or of a build. */
import { stampOfTree } from "../../cache/tree-checks.ts";
import { removeTree, removeTrees } from "../../sandbox/folders.ts";
import { scratchPath } from "../../sandbox/scratch.ts";
import { copyTree } from "./tree.ts";

const MAX_SPARES = 16;

/** Removing a folder waits for the disk, so folders are gathered for this long and one program removes them all. */
const GATHER_MS = 500;

export interface Copies {
  /** A new copy of `original`, which is the caller's to discard. */
  take(original: string): Promise<string>;
  /** A copy of `original` that nobody else has until it is given back. It is lent again only if it is unchanged. */
  borrow(original: string): Promise<{ folder: string; giveBack(): void }>;
  /** Removes a tree while other work goes on. */
  discard(folder: string): void;
  close(): Promise<void>;
}

interface Copy {
  folder: string;
  /** As it was when it was made. A copy that goes straight to a trial needs none. */
  stamp?: string;
}

/** A copy that waits for a trial. */
interface Spare {
  original: string;
  made: Promise<Copy | undefined>;
}

/** A large workspace's next copy is made while a trial runs, which mostly waits for its model. */
export function createCopies(): Copies {
  const closing = new AbortController();
  const spares: Spare[] = [];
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

  function makeSpare(original: string): void {
    const stampIfWaiting = async (folder: string): Promise<Copy> => ({
      folder,
      stamp: spares.includes(spare) ? await stampOfTree(folder) : undefined,
    });
    const spare: Spare = { original, made: copy(original).then(stampIfWaiting, () => undefined) };
    keep(spare);
  }

  function drop({ made }: Spare): void {
    inBackground(made.then((spare) => spare && removeTree(spare.folder)));
  }

  function keep(spare: Spare): void {
    spares.push(spare);
    for (const oldest of spares.splice(0, spares.length - MAX_SPARES)) drop(oldest);
  }

  async function takeSpare(original: string): Promise<Copy | undefined> {
    const index = spares.findIndex((spare) => spare.original === original);
    const spare = index < 0 ? undefined : await spares.splice(index, 1)[0]?.made;
    if (!spare?.stamp || (await stampOfTree(spare.folder)) === spare.stamp) return spare;
    discard(spare.folder);
    return undefined;
  }

  return {
    async take(original) {
      const taken = (await takeSpare(original))?.folder ?? (await copy(original));
      if (large.has(original) && !spares.some((spare) => spare.original === original)) makeSpare(original);
      return taken;
    },
    async borrow(original) {
      const lent = (await takeSpare(original)) ?? { folder: await copy(original) };
      lent.stamp ??= await stampOfTree(lent.folder);
      return { folder: lent.folder, giveBack: () => keep({ original, made: Promise.resolve(lent) }) };
    },
    discard,
    async close() {
      closing.abort();
      for (const spare of spares.splice(0)) drop(spare);
      for (sweep(); chores.size; sweep()) await Promise.all(chores);
    },
  };
}
