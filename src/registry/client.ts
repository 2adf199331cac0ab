/** The two calls to a registry that publishing needs. No setting comes from an `.npmrc` or from a build. */
import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import registryFetch from "npm-registry-fetch";
import { z } from "zod";
import type { RegistrySettings } from "./settings.ts";
import type { Tarball } from "./tarball.ts";

const TIMEOUT_MS = 10 * 60_000;

/** All that npm needs to know before it has the tarball. A build's other fields could mislead a registry. */
const LISTED_FIELDS = "name version description license bin engines os cpu dependencies bundleDependencies".split(" ");

const listingSchema = z.object({
  "dist-tags": z.record(z.string(), z.string()).default({}),
  versions: z
    .record(z.string(), z.object({ dist: z.object({ integrity: z.string(), shasum: z.string() }).partial() }))
    .default({}),
});

export type Packument = z.infer<typeof listingSchema>;

export function statusOf(error: unknown): number | undefined {
  return (error as { statusCode?: number }).statusCode;
}

export function fetchOptionsOf({ url, token }: RegistrySettings): registryFetch.Options {
  return { registry: url, forceAuth: { token }, retry: { retries: 0 }, timeout: TIMEOUT_MS };
}

const pathOf = (name: string): string => `/${name.replace("/", "%2f")}`;

/** Empty for a package that was never published. */
export async function readListing(settings: RegistrySettings, name: string): Promise<Packument> {
  try {
    // `write` gets past the caches in front of a registry.
    const options = { ...fetchOptionsOf(settings), timeout: 60_000, query: { write: true } };
    return listingSchema.parse(await registryFetch.json(pathOf(name), options));
  } catch (error) {
    if (statusOf(error) === 404) return listingSchema.parse({});
    throw error;
  }
}

export async function upload(settings: RegistrySettings, tarball: Tarball, tag: string): Promise<void> {
  const { name, version } = tarball.manifest;
  const { integrity, shasum, size } = tarball;
  const attachment = `${name}-${version}.tgz`;
  const listed = Object.fromEntries(LISTED_FIELDS.map((field) => [field, tarball.manifest[field]]));
  const dist = { integrity, shasum, tarball: `${settings.url}${name}/-/${attachment}` };
  const document = JSON.stringify({
    _id: name,
    name,
    "dist-tags": { [tag]: version },
    versions: { [version]: { ...listed, _id: `${name}@${version}`, dist } },
    _attachments: { [attachment]: { content_type: "application/octet-stream", length: size, data: "" } },
  });

  // The tarball is streamed into the last string, since it may be too large to be one.
  const [before, after] = [document.slice(0, -4), document.slice(-4)];
  async function* body(): AsyncGenerator<Buffer> {
    yield Buffer.from(before);
    for await (const text of createReadStream(tarball.file, { encoding: "base64", highWaterMark: 3 * 256 * 1024 }))
      yield Buffer.from(text);
    yield Buffer.from(after);
  }
  const length = Buffer.byteLength(document) + 4 * Math.ceil(size / 3);
  await registryFetch(pathOf(name), {
    ...fetchOptionsOf(settings),
    method: "PUT",
    headers: { "content-type": "application/json", "content-length": String(length) },
    body: Readable.from(body(), { objectMode: false }),
    ignoreBody: true,
  });
}
