import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { InputError, messageOf } from "../util/errors.ts";

/** How long requests under way may delay a shutdown. It can be short: the sweep makes up for a cut webhook. */
const DRAIN_MS = 5000;
/** Node closes idle connections only once, so those that fall idle during the shutdown are looked for this often. */
const IDLE_CHECK_MS = 20;

type Handler = Parameters<typeof getRequestListener>[0];

export async function listen(answer: Handler, { host, port }: { host: string; port: number }) {
  const server = createServer(getRequestListener(answer, { overrideGlobalObjects: false }));
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new InputError(`Cannot listen on ${host}:${port} (HOST and PORT): ${messageOf(error)}`);
  });
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      const idle = setInterval(() => server.closeIdleConnections(), IDLE_CHECK_MS);
      const cut = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(idle);
      clearTimeout(cut);
    },
  };
}
