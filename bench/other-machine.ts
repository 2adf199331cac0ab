/**
 * A network namespace that stands for another machine. It has only loopback, on which the given ports lead, through
 * unix sockets, to the same ports outside. Making one needs root.
 */
import { once } from "node:events";
import { createConnection, createServer, type NetConnectOpts, type Server } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { fileURLToPath } from "node:url";
import { execa } from "execa";

const SELF = fileURLToPath(import.meta.url);

function relayTo(target: NetConnectOpts): Server {
  return createServer({ noDelay: true }, (socket) => pipeline(socket, createConnection(target), socket, () => {}));
}

export async function startOtherMachine(
  dir: string,
  ports: number[],
): Promise<{ wrapper: string[]; close(): Promise<void> }> {
  const relays = ports.map((port) => relayTo({ host: "127.0.0.1", port, noDelay: true }).listen(join(dir, `${port}`)));
  const inside = [process.execPath, ...process.execArgv, SELF, dir, ...ports.map(String)];
  const holder = execa("unshare", ["--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...inside]);
  await Promise.race([once(holder.stdout, "data"), holder]);
  return {
    wrapper: ["nsenter", `--target=${holder.pid}`, "--net"],
    async close() {
      holder.kill();
      await holder.catch(() => {});
      for (const relay of relays) relay.close();
    },
  };
}

if (process.argv[1] === SELF) {
  const [dir = "", ...ports] = process.argv.slice(2);
  await Promise.all(
    ports.map((port) => once(relayTo({ path: join(dir, port) }).listen(Number(port), "127.0.0.1"), "listening")),
  );
  console.log("ready");
}
