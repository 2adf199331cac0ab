import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { orInputError } from "../util/errors.ts";

/** How long requests under way may delay a shutdown. It can be short: the sweep makes up for a cut webhook. */
const DRAIN_MS = 5000;
/** Node closes idle connections only once, so those that fall idle during the shutdown are looked for this often. */
const IDLE_CHECK_MS = 20;

type Handler = Parameters<typeof getRequestListener>[0];

export interface Listening {
  url: string;
  close(): Promise<void>;
}

export async function listen(answer: Handler, { host, port }: { host: string; port: number }): Promise<Listening> {
  const server = createServer(getRequestListener(answer, { overrideGlobalObjects: false }));
  await orInputError(`Cannot listen on ${host}:${port} (HOST and PORT)`, () =>
    once(server.listen(port, host), "listening"),
  );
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
