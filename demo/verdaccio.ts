/** A real npm registry on loopback, with one account and no way to any other registry. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runServer } from "verdaccio";

export interface Verdaccio {
  /** Ends in a slash. */
  url: string;
  token: string;
  /** The settings with which Benchgate may publish any name here. */
  env: Record<string, string>;
  stop(): Promise<void>;
}

/** Anyone may read a package, unless it is in the scope `@private`. */
export async function startVerdaccio(): Promise<Verdaccio> {
  const dir = await mkdtemp(join(tmpdir(), "benchgate-verdaccio-"));
  const config = {
    self_path: join(dir, "config.yaml"),
    storage: join(dir, "storage"),
    auth: { htpasswd: { file: join(dir, "htpasswd"), algorithm: "sha1" } },
    uplinks: {},
    packages: {
      "@private/*": { access: "$authenticated", publish: "$authenticated" },
      "**": { access: "$all", publish: "$authenticated" },
    },
    max_body_size: "500mb",
    web: { enable: false },
    log: { type: "stdout", format: "json", level: "fatal" },
  };
  const server: Server = await runServer(config as unknown as Parameters<typeof runServer>[0]);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const answer = await fetch(`${url}-/user/org.couchdb.user:operator`, {
    method: "PUT",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ name: "operator", password: randomUUID() }),
  });
  const { token } = (await answer.json()) as { token: string };
  return {
    url,
    token,
    env: { BENCHGATE_NPM_REGISTRY: url, BENCHGATE_NPM_TOKEN: token, BENCHGATE_NPM_NAMES: "**" },
    async stop() {
      server.closeAllConnections();
      await once(server.close(), "close");
      await rm(dir, { recursive: true, force: true });
    },
  };
}
