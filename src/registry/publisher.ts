import { join } from "node:path";
import picomatch from "picomatch";
import { type Published, packageNameSchema, tagSchema } from "../domain/policy/publish.ts";
import { manifestBytes } from "../project/manifest.ts";
import { packFiles } from "../util/archive.ts";
import { messageOf, PermanentError } from "../util/errors.ts";
import { createKeyedMutex } from "../util/mutex.ts";
import { withTempDir } from "../util/temp-dir.ts";
import { type Packument, readListing, statusOf, upload } from "./client.ts";
import type { RegistrySettings } from "./settings.ts";
import { compress, type Tarball, writeTarball } from "./tarball.ts";

const PULL_VERSION = "0.0.0-pr.";

const FIXES: Record<number, string> = {
  401: "Check BENCHGATE_NPM_TOKEN.",
  403: "Check that BENCHGATE_NPM_TOKEN may publish this name.",
  404: "Check BENCHGATE_NPM_REGISTRY, and that BENCHGATE_NPM_TOKEN may publish this name.",
  413: "Raise the registry's limit on a request's size (Verdaccio's max_body_size), or set publish: false.",
};

export interface Publication {
  name: string;
  tag: string;
  pull: number;
  sha: string;
  buildPath: string;
}

export interface Publisher {
  /** Throws a PermanentError where the same call cannot succeed later. */
  publish(publication: Publication): Promise<Published>;
}

export function createPublisher(settings: RegistrySettings): Publisher {
  // Registries lose or refuse concurrent writes to one package.
  const exclusive = createKeyedMutex();
  return {
    async publish(publication) {
      const { name, tag, pull, sha } = publication;
      const version = `${PULL_VERSION}${pull}.g${sha.slice(0, 7)}`;
      try {
        checkAllowed(settings, publication);
        await exclusive(name, () => publishVersion(settings, publication, version));
        return { name, version, tag, registry: settings.url };
      } catch (error) {
        const status = statusOf(error) ?? 0;
        const refused = status >= 400 && status < 500 && ![408, 409, 429].includes(status);
        const message = `${name}@${version} was not published: ${messageOf(error)} ${FIXES[status] ?? ""}`;
        const Failure = refused || error instanceof PermanentError ? PermanentError : Error;
        throw new Failure(message.replaceAll(settings.token, "***").trim());
      }
    },
  };
}

function checkAllowed({ names }: RegistrySettings, { name, tag }: Publication): void {
  const [problem] = packageNameSchema.safeParse(name).error?.issues ?? tagSchema.safeParse(tag).error?.issues ?? [];
  if (problem) throw new PermanentError(`${problem.message}.`);
  if (!picomatch.isMatch(name, names))
    throw new PermanentError(
      "the operator does not allow that name. Add it to BENCHGATE_NPM_NAMES, or change publish in the policy.",
    );
}

async function publishVersion(settings: RegistrySettings, publication: Publication, version: string): Promise<void> {
  const { name, tag, buildPath } = publication;
  await withTempDir("publish", async (dir) => {
    const listing = await readListing(settings, name);
    const tarball = await writeTarball(buildPath, { name, version }, join(dir, "build.tgz"));
    // A package's first version becomes `latest`, whichever tag it asks for.
    if ((listing["dist-tags"].latest ?? PULL_VERSION).startsWith(PULL_VERSION))
      await uploadOnce(settings, listing, await placeholder(name, join(dir, "placeholder.tgz")), "latest");
    await uploadOnce(settings, listing, tarball, tag);
  });
}

async function placeholder(name: string, file: string): Promise<Tarball> {
  const manifest = { name, version: "0.0.0", description: "Empty. Builds of pull requests have tags of their own." };
  const tar = packFiles([{ path: "package/package.json", kind: "file", content: manifestBytes(manifest) }]);
  return { ...(await compress([tar], file)), manifest };
}

/** A write that seemed to fail may have landed, so the registry's listing has the last word. */
async function uploadOnce(settings: RegistrySettings, before: Packument, tarball: Tarball, tag: string): Promise<void> {
  if (holds(before, tarball)) return;
  try {
    await upload(settings, tarball, tag);
  } catch (error) {
    const after = await readListing(settings, tarball.manifest.name).catch(() => before);
    if (holds(after, tarball)) return;
    // The public registry lists a new version only after scanning it, and refuses it again with 403 meanwhile.
    if (/cannot publish over/i.test(messageOf(error)))
      throw new Error("the registry has it, but does not list it yet.");
    throw error;
  }
}

function holds({ versions }: Packument, { manifest, integrity, shasum }: Tarball): boolean {
  const dist = versions[manifest.version]?.dist;
  if (!dist) return false;
  if (dist.integrity === integrity || dist.shasum === shasum) return true;
  throw new PermanentError(`the registry has other contents as ${manifest.version}. Push a new commit.`);
}
