/**
 * The server's job desk, as a worker on another machine sees it.
 *
 * A result is written to the worker's own disk before it is sent, and removed once the server has taken it, so it
 * survives the death of either.
 */
import { createReadStream, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import pRetry from "p-retry";
import { Agent, type Dispatcher, request } from "undici";
import { type Claim, DESK_PATH, type JobDesk, type JobResult, type Orders } from "../domain/desk.ts";
import { type Digest, digestOf } from "../domain/digest.ts";
import type { JobSpec } from "../domain/job.ts";
import { InputError } from "../domain/problem.ts";
import { type BlobFolder, openBlobFolder } from "./store/blobs.ts";

const DOWNLOAD_PATIENCE_MS = 10 * 60_000;

interface Parcel {
  claim: Claim;
  result: JobResult;
}

export interface RemoteDesk extends JobDesk {
  /** The blobs that this worker has fetched or made. */
  cache: BlobFolder;
  /** Rejects, with an InputError if the server is there and refuses this worker. */
  greet(): Promise<void>;
  close(): Promise<void>;
}

export function openRemoteDesk(serverUrl: string, token: string, dir: string): RemoteDesk {
  const dispatcher = new Agent({ headersTimeout: 60_000, bodyTimeout: 60_000, connectTimeout: 5000 });
  const cache = openBlobFolder(join(dir, "blobs"));
  const outbox = join(dir, "outbox");
  mkdirSync(outbox, { recursive: true });
  const fileOf = ({ token }: Claim): string => join(outbox, `${token}.json`);
  const unsent = new Map<string, Parcel>();
  for (const name of readdirSync(outbox).filter((name) => name.endsWith(".json"))) {
    const parcel: Parcel = JSON.parse(readFileSync(join(outbox, name), "utf8"));
    unsent.set(parcel.claim.token, parcel);
  }
  const downloads = new Map<Digest, Promise<unknown>>();

  async function call(
    method: "GET" | "POST" | "PUT",
    path: string,
    body?: string | Readable,
  ): Promise<Dispatcher.ResponseData["body"]> {
    const headers = { authorization: `Bearer ${digestOf(token)}` };
    const url = `${serverUrl.replace(/\/$/, "")}${DESK_PATH}${path}`;
    const reply = await request(url, { method, headers, body, dispatcher });
    if (reply.statusCode === 200) return reply.body;
    const text = (await reply.body.text()).slice(0, 200);
    if (reply.statusCode === 401)
      throw new InputError("The server refuses BENCHGATE_WORKER_TOKEN. Give both the same one.");
    if (reply.statusCode === 404 && method === "POST")
      throw new InputError(
        `${serverUrl} serves no workers of this version. Check BENCHGATE_SERVER_URL, and that the server has REDIS_URL.`,
      );
    throw new (reply.statusCode === 404 ? InputError : Error)(`The server answered ${reply.statusCode}: ${text}`);
  }

  async function post<Reply>(path: string, message: object): Promise<Reply> {
    return (await (await call("POST", path, JSON.stringify(message))).json()) as Reply;
  }

  async function download(digest: Digest): Promise<void> {
    const got = await cache.putStream(await call("GET", `/blobs/${digest}`));
    if (got !== digest) throw new Error(`Blob ${digest} arrived damaged`);
  }

  async function send(parcel: Parcel): Promise<void> {
    unsent.delete(parcel.claim.token);
    try {
      for (;;) {
        const { missing } = await post<{ missing: Digest[] }>("/finish", parcel);
        if (missing.length === 0) return await rm(fileOf(parcel.claim), { force: true });
        for (const digest of missing)
          await (await call("PUT", `/blobs/${digest}`, createReadStream(await cache.path(digest)))).dump();
      }
    } catch (error) {
      unsent.set(parcel.claim.token, parcel);
      throw error;
    }
  }

  return {
    cache,
    blobs: {
      put: cache.put,
      putFile: cache.putFile,
      async path(digest) {
        if (!cache.has(digest) && !downloads.has(digest)) {
          const patient = pRetry(() => download(digest), {
            retries: Number.POSITIVE_INFINITY,
            maxTimeout: 2000,
            maxRetryTime: DOWNLOAD_PATIENCE_MS,
            shouldRetry: ({ error }) => !(error instanceof InputError),
            unref: true,
          });
          downloads.set(
            digest,
            patient.finally(() => downloads.delete(digest)),
          );
        }
        await downloads.get(digest);
        return cache.path(digest);
      },
    },
    async heartbeat(beat) {
      const orders = await post<Orders>("/heartbeat", beat);
      // One that fails goes back among the unsent, for the next heartbeat.
      for (const parcel of [...unsent.values()]) send(parcel).catch(() => {});
      return orders;
    },
    claim: async (claim) => (await post<{ spec?: JobSpec }>("/claim", claim)).spec,
    async finish(claim, result) {
      const file = fileOf(claim);
      // With a full disk the result can still be sent from memory.
      await writeFile(`${file}.partial`, JSON.stringify({ claim, result }), { flush: true })
        .then(() => rename(`${file}.partial`, file))
        .catch(() => {});
      await send({ claim, result });
    },
    greet: () => post("/claim", { job: "", token: "" }),
    close: () => dispatcher.destroy(),
  };
}
