import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { InputError, messageOf } from "../util/errors.ts";

const DRAIN_MS = 5000;

export interface Listening {
  url: string;
  /** Takes no more requests, and gives those under way a few seconds to end. */
  close(): Promise<void>;
}

export async function listen(
  answer: Parameters<typeof getRequestListener>[0],
  { host, port }: { host: string; port: number },
): Promise<Listening> {
  const server = createServer(getRequestListener(answer, { overrideGlobalObjects: false }));
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new InputError(`Cannot listen on ${host}:${port} (HOST and PORT): ${messageOf(error)}`);
  });
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const idle = setInterval(() => server.closeIdleConnections(), 20);
      const cut = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(idle);
      clearTimeout(cut);
    },
  };
}
