import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { openBlobFolder } from "../../src/store/blobs.ts";
import { readDetail } from "../../src/store/details.ts";
import { BYTE_DAMAGE, flip } from "../support/damage.ts";
import { scratch } from "../support/scratch.ts";

const BYTES = Buffer.from('{"diff":"some text"}');

async function stored() {
  const dir = scratch();
  const blobs = openBlobFolder(dir);
  const digest = await blobs.put(BYTES);
  return { dir, blobs, digest, file: await blobs.path(digest) };
}

const DAMAGE = {
  ...BYTE_DAMAGE,
  "replaced by a folder"(file) {
    rmSync(file);
    mkdirSync(file);
  },
};

describe.each(Object.entries(DAMAGE))("a blob that is %s", (_, damage) => {
  it.each([
    ["has", (blobs, digest) => expect(blobs.has(digest)).toBe(false)],
    ["missing", async (blobs, digest) => expect(await blobs.missing([digest])).toEqual([digest])],
    ["path", (blobs, digest) => expect(blobs.path(digest)).rejects.toThrow("damaged or is no longer kept")],
    ["readDetail", async (blobs, digest) => expect(await readDetail({ blobs }, digest)).toBeUndefined()],
  ])("is missing to %s, in this process and the next", async (_, check) => {
    for (const isNext of [false, true]) {
      const { dir, blobs, digest, file } = await stored();
      damage(file);
      await check(isNext ? openBlobFolder(dir) : blobs, digest);
    }
  });

  it("is written again by put", async () => {
    const { blobs, digest, file } = await stored();
    damage(file);
    await blobs.put(BYTES);
    expect(readFileSync(await blobs.path(digest))).toEqual(BYTES);
  });
});

it("keeps a damaged blob aside until retention removes it", async () => {
  const { dir, blobs, digest, file } = await stored();
  flip(file);
  blobs.has(digest);
  expect(readdirSync(dir)).toEqual([expect.stringContaining(`damaged-${digest}`)]);
  expect(await blobs.prune(-1)).toBe(1);
});

it("goes on when its whole folder is deleted", async () => {
  const { dir, blobs } = await stored();
  rmSync(dir, { recursive: true });
  expect(await blobs.prune(1)).toBe(0);
  expect(blobs.has(await blobs.put(BYTES))).toBe(true);
});
