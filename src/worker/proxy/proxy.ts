/** The package proxy lets builds and task set-ups read the npm registry, and the hosts that the operator allows. */
import { setMaxListeners } from "node:events";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EnvHttpProxyAgent } from "undici";
import { digestOf } from "../../util/digest.ts";
import type { SandboxInstance } from "../sandbox/sandbox.ts";
import type { Authority } from "./authority.ts";
import { prune } from "./cache.ts";
import { environmentFor, writeSupportFiles } from "./environment.ts";
import { createHandler, type ProxyHandler } from "./handler.ts";
import { listen } from "./listener.ts";
import type { PackageSettings } from "./settings.ts";

export interface PackageProxy {
  scopes: string[];
  /** Cached lists of versions are used only if they were fetched after `since`, in milliseconds. */
  open(repository: string, since?: number): Promise<PackageSession>;
}

export interface PackageSession extends Pick<ProxyHandler, "cachedTarball" | "deniedHosts" | "outage"> {
  /** The unix socket to give a sandbox's plan as its `gatewaySocket`. */
  socket: string;
  /** The files that the sandbox's tools need. Add it to the plan's mounts. */
  mount: { host: string; at: string };
  /** Points package managers, and other tools that download, at the proxy. */
  env(sandbox: SandboxInstance): Record<string, string>;
  close(): Promise<void>;
}

export function createPackageProxy(settings: PackageSettings, cacheRoot: string): PackageProxy {
  const dispatcher = new EnvHttpProxyAgent({ connections: 32, headersTimeout: 60_000, bodyTimeout: 60_000 });
  let authority: Promise<Authority> | undefined;

  async function open(repository: string, since = Date.now()): Promise<PackageSession> {
    // It is loaded late, because node-forge and the keys take time and most runs build nothing.
    authority ??= import("./authority.ts").then(({ createAuthority }) => createAuthority());
    // A bad registry setting should throw here, and not in the middle of a request.
    settings.registry();
    const dir = await mkdtemp(join(tmpdir(), "benchgate-packages-"));
    const mount = { host: join(dir, "support"), at: "/benchgate-packages" };
    const socket = join(dir, "socket");
    await mkdir(mount.host);
    await writeSupportFiles(mount.host, (await authority).certificate);

    const closing = new AbortController();
    setMaxListeners(Number.POSITIVE_INFINITY, closing.signal);
    const cacheDir = join(cacheRoot, "downloads", digestOf(repository));
    const handler = createHandler({ settings, dispatcher, cacheDir, since, signal: closing.signal });
    const stop = await listen(socket, await authority, handler);
    return {
      socket,
      mount,
      env: (sandbox: SandboxInstance) => environmentFor(sandbox.gatewayUrl ?? "", sandbox.pathOf(mount), settings),
      cachedTarball: handler.cachedTarball,
      deniedHosts: handler.deniedHosts,
      outage: handler.outage,
      async close(): Promise<void> {
        closing.abort();
        stop();
        await rm(dir, { recursive: true, force: true });
        if (handler.downloadedBytes() > 0) await prune(cacheDir);
      },
    };
  }

  return { scopes: [...settings.scopes.keys()], open };
}
