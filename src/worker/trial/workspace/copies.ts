/**
 * Gives each trial its own copy of a workspace, or of a build. Copying 200 MB of dependencies takes about a second,
 * so the next copy of such a tree, a spare, is made while a trial runs and mostly waits for its model.
 */
import { setMaxListeners } from "node:events";
import { LRUCache } from "lru-cache";
import PQueue from "p-queue";
import { copyTree, stampOfTree } from "../../cache/trees.ts";
import { removeTree } from "../../sandbox/folders.ts";
import { scratchPath } from "../../sandbox/scratch.ts";

/** A tenth of the second in which a trial should start. A quicker copy is not worth the disk that a spare takes. */
const SLOW_COPY_MS = 100;

/** Bounds the disk that spares take. Beyond it, the oldest is removed. */
const MAX_SPARES = 16;

export interface Copies {
  /** A new copy of `original`, which the caller must discard. */
  take(original: string): Promise<string>;
  /** Removes a tree in the background. */
  discard(folder: string): void;
  close(): Promise<void>;
}

/** The stamp shows whether it changed while it waited. One that a trial asked for before it was ready needs none. */
type Spare = Promise<{ folder: string; stamp?: string } | undefined>;

export function createCopies(): Copies {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const removals = new PQueue();
  // What cannot be removed now is removed with the scratch folder, when the process exits.
  const inBackground = (remove: () => Promise<void>): void => void removals.add(remove).catch(() => {});
  const discard = (folder: string): void => inBackground(() => removeTree(folder));
  const discardSpare = (spare: Spare): void =>
    inBackground(() => spare.then((copy) => copy && removeTree(copy.folder)));
  const spares = new LRUCache<string, Spare>({
    max: MAX_SPARES,
    dispose: (spare, _, reason) => reason === "evict" && discardSpare(spare),
  });

  async function copy(original: string): Promise<string> {
    const folder = scratchPath();
    await copyTree(original, folder, closing.signal).catch((error) => {
      discard(folder);
      throw error;
    });
    return folder;
  }

  function makeSpare(original: string): void {
    const spare: Spare = copy(original).then(
      async (folder) => ({ folder, stamp: spares.peek(original) === spare ? await stampOfTree(folder) : undefined }),
      () => undefined,
    );
    spares.set(original, spare);
  }

  async function takeSpare(original: string): Promise<string | undefined> {
    const waiting = spares.get(original);
    spares.delete(original);
    const spare = await waiting;
    if (!spare?.stamp || spare.stamp === (await stampOfTree(spare.folder))) return spare?.folder;
    discard(spare.folder);
    return undefined;
  }

  return {
    async take(original) {
      const began = performance.now();
      const spare = await takeSpare(original);
      const folder = spare ?? (await copy(original));
      const isSlowToCopy = spare !== undefined || performance.now() - began > SLOW_COPY_MS;
      if (isSlowToCopy && !spares.has(original)) makeSpare(original);
      return folder;
    },
    discard,
    async close() {
      closing.abort();
      spares.forEach(discardSpare);
      spares.clear();
      await removals.onIdle();
    },
  };
}
