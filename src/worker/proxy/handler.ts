/** Answers one sandbox's requests. Nothing that it sends goes upstream but a URL and the media types it accepts. */
import { existsSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import pRetry from "p-retry";
import { type Dispatcher, fetch, type RequestInit, type Response } from "undici";
import { digestOf } from "../../util/digest.ts";
import { messageOf } from "../../util/errors.ts";
import { isFresh, save, withCached } from "./cache.ts";
import { type ProxyRoute, routeOf } from "./route.ts";
import type { PackageSettings } from "./settings.ts";

/** For one session. It is below the size of the cache, and stops a build from filling the worker's disk. */
const MAX_DOWNLOAD_BYTES = 8 * 1024 ** 3;
/** If a command ends while a download has taken this long, it is taken to have given up on that download. */
const SLOW_MS = 25_000;
/** The report lists them, so a sandbox may not make the list long. */
const MAX_DENIED_HOSTS = 20;
const HUNG_UP = new Set(["ERR_STREAM_PREMATURE_CLOSE", "ERR_STREAM_UNABLE_TO_PIPE", "ABORT_ERR"]);
const ANYTHING = "*/*";
const SHORT_METADATA = "application/vnd.npm.install-v1+json";

export interface ProxyHandler {
  serve(url: URL, request: IncomingMessage, response: ServerResponse): Promise<void>;
  /** The proxy's own copy, if it has one, for `copyBody`. No sandbox may write to it. */
  cachedTarball(url: string): string | undefined;
  /** A client that does not trust the proxy's certificate sends no request, but it did name the host that it wanted. */
  noteFailedHandshake(url: URL): void;
  deniedHosts(): string[];
  /** Why a download failed, if one did. Even a command that exits with 0 may then have left something out. */
  outage(): string | undefined;
  downloadedBytes(): number;
}

interface HandlerOptions {
  settings: PackageSettings;
  dispatcher: Dispatcher;
  cacheDir: string;
  since: number;
  signal: AbortSignal;
}

type RegistryRoute = Extract<ProxyRoute, { to: "registry" }>;

/** The sandbox is to blame for this, so it is not reported as an outage. */
class OverLimit extends Error {}

export function createHandler({ settings, dispatcher, cacheDir, since, signal }: HandlerOptions): ProxyHandler {
  const denied = new Set<string>();
  /** By URL, why it could not be read. A later success removes the entry. */
  const outages = new Map<string, string>();
  let downloaded = 0;

  const deny = ({ host }: URL): void => {
    if (denied.size < MAX_DENIED_HOSTS) denied.add(host.slice(0, 253));
  };

  const fileOf = ({ url }: RegistryRoute, accept: string): string => join(cacheDir, digestOf(`${accept} ${url}`));

  function cachedTarball(url: string): string | undefined {
    const route = URL.canParse(url) ? routeOf(new URL(url), settings) : undefined;
    const file = route?.to === "registry" && route.tarball ? fileOf(route, ANYTHING) : undefined;
    return file && existsSync(file) ? file : undefined;
  }

  async function* bodyOf({ body }: Response): AsyncGenerator<Uint8Array> {
    for await (const chunk of body ?? []) {
      downloaded += chunk.length;
      if (downloaded > MAX_DOWNLOAD_BYTES) throw new OverLimit("a build may download at most 8 GB");
      yield chunk;
    }
  }

  async function get(url: string, init: RequestInit): Promise<Response> {
    const answer = await fetch(url, { ...init, dispatcher, signal });
    if (answer.status < 500 && answer.status !== 429) return answer;
    await answer.body?.cancel();
    throw new Error(`status ${answer.status}`);
  }

  async function retrying<T>(url: string, work: () => Promise<T>): Promise<T> {
    const slow = setTimeout(() => outages.set(url, "it is too slow"), SLOW_MS);
    try {
      const shouldRetry = ({ error }: { error: Error }): boolean => !(error instanceof OverLimit);
      const result = await pRetry(work, { retries: 2, minTimeout: 250, signal, shouldRetry });
      outages.delete(url);
      return result;
    } finally {
      clearTimeout(slow);
    }
  }

  /** Resolves to the registry's status. */
  async function download({ url, authorization }: RegistryRoute, accept: string, file: string): Promise<number> {
    const answer = await get(url, { headers: { accept, ...(authorization && { authorization }) } });
    if (answer.status === 200) await save(file, bodyOf(answer));
    else await answer.body?.cancel();
    if (answer.status === 401 && authorization) throw new Error("the operator's credentials were refused");
    return answer.status;
  }

  async function fromRegistry(route: RegistryRoute, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const metadata = request.headers.accept?.includes(SHORT_METADATA) ? `${SHORT_METADATA}, */*` : "application/json";
    const accept = route.tarball ? ANYTHING : metadata;
    const file = fileOf(route, accept);
    const fresh = await isFresh(file, route.tarball ? 0 : since);
    const status = fresh ? 200 : await retrying(route.url, () => download(route, accept, file));
    if (status !== 200) return refuse(response, status, `The registry answered ${status}.`);
    await withCached(file, ({ size, body }) => {
      const type = route.tarball ? "application/octet-stream" : "application/json";
      return sendBody(body, response.writeHead(200, { "content-type": type, "content-length": size }));
    });
  }

  /** A client that hangs up is no outage. */
  function sendBody(body: AsyncIterable<Uint8Array>, response: ServerResponse): Promise<void> {
    return pipeline(body, response, { signal }).catch((error) => {
      if (!HUNG_UP.has(error.code)) throw error;
    });
  }

  /** A redirect goes back to the client, whose next request is routed like any other. */
  async function fromHost(url: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const headers = { accept: request.headers.accept ?? ANYTHING };
    const answer = await retrying(url, () => get(url, { method: request.method, headers, redirect: "manual" }));
    const passed = [...answer.headers].filter(([name]) => name === "content-type" || name === "location");
    response.writeHead(answer.status, Object.fromEntries(passed));
    await sendBody(bodyOf(answer), response);
  }

  async function serve(url: URL, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const route = routeOf(url, settings);
    if (route.to === "denied") {
      deny(url);
      return refuse(response, 403, `Benchgate denied ${url.host}. The operator can add it to BENCHGATE_BUILD_HOSTS.`);
    }
    if (request.method !== "GET" && request.method !== "HEAD") return refuse(response, 405, "The gateway only reads.");
    if (route.to === "nothing") return refuse(response, 404, "The gateway serves only packages.");
    try {
      await (route.to === "host" ? fromHost(route.url, request, response) : fromRegistry(route, request, response));
    } catch (error) {
      const reason = messageOf((error as Error).cause ?? error);
      if (error instanceof OverLimit) outages.delete(route.url);
      else outages.set(route.url, reason);
      if (response.headersSent) response.destroy();
      else refuse(response, 502, describeOutage([route.url, reason]));
    }
  }

  return {
    serve,
    cachedTarball,
    noteFailedHandshake: (url: URL) => routeOf(url, settings).to === "denied" && deny(url),
    deniedHosts: () => [...denied].sort(),
    outage: () => [...outages].map(describeOutage)[0],
    downloadedBytes: () => downloaded,
  };
}

function describeOutage([url, reason]: [string, string]): string {
  return `${new URL(url).host} could not be read: ${reason}`;
}

function refuse(response: ServerResponse, status: number, error: string): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error }));
}
