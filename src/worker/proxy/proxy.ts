/** The gateway's side for builds and set-ups: a read-only way to the npm registry and to the hosts the operator allows. */
import { setMaxListeners } from "node:events";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EnvHttpProxyAgent } from "undici";
import { digestOf } from "../../util/digest.ts";
import type { Mount, SandboxInstance } from "../sandbox/sandbox.ts";
import type { Authority } from "./authority.ts";
import { prune } from "./cache.ts";
import { environmentFor, writeSupportFiles } from "./environment.ts";
import { listen } from "./listener.ts";
import { createRelay } from "./relay.ts";
import type { PackageSettings } from "./settings.ts";

export interface PackageSession {
  /** A plan's `gatewaySocket`. */
  socket: string;
  /** Belongs among the plan's mounts. */
  mount: Mount;
  /** Points package managers, and other tools that download, at the gateway. */
  env(cell: SandboxInstance): Record<string, string>;
  /** The gateway's own copy, if it has one, for `copyBody`. No sandbox may write to it. */
  cachedTarball(url: string): string | undefined;
  deniedHosts(): string[];
  /** Why something that was asked for could not be had. Even a command that exits with 0 may then have left it out. */
  outage(): string | undefined;
  close(): Promise<void>;
}

export interface Packages {
  /** Those that have registries of their own. */
  scopes: string[];
  /** Cached lists of versions are used only if they were fetched after `since`, in milliseconds. Default: now. */
  open(repository: string, since?: number): Promise<PackageSession>;
}

export function createPackages(settings: PackageSettings, cacheRoot: string): Packages {
  const dispatcher = new EnvHttpProxyAgent({ connections: 32, headersTimeout: 60_000, bodyTimeout: 60_000 });
  let authority: Promise<Authority> | undefined;

  async function open(repository: string, since = Date.now()): Promise<PackageSession> {
    // Loaded late, since its libraries are slow to load and most runs build nothing.
    authority ??= import("./authority.ts").then(({ createAuthority }) => createAuthority());
    settings.registry();
    const dir = await mkdtemp(join(tmpdir(), "benchgate-packages-"));
    const mount = { host: join(dir, "support"), at: "/benchgate-packages" };
    const socket = join(dir, "socket");
    await mkdir(mount.host);
    await writeSupportFiles(mount.host, (await authority).certificate);

    const closing = new AbortController();
    setMaxListeners(Number.POSITIVE_INFINITY, closing.signal);
    const cacheDir = join(cacheRoot, "downloads", digestOf(repository));
    const relay = createRelay({ settings, dispatcher, cacheDir, since, signal: closing.signal });
    const stop = await listen(socket, await authority, relay);
    return {
      socket,
      mount,
      env: (cell) => environmentFor(cell.gatewayUrl ?? "", cell.pathOf(mount), settings),
      cachedTarball: relay.cachedTarball,
      deniedHosts: () => [...relay.denied].sort(),
      outage: relay.outage,
      async close() {
        closing.abort();
        stop();
        await rm(dir, { recursive: true, force: true });
        if (relay.downloadedBytes() > 0) await prune(cacheDir);
      },
    };
  }

  return { scopes: [...settings.scopes.keys()], open };
}
