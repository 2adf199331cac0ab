/**
 * Sends webhooks at a steady rate from a process of its own, so that the local GitHub's work delays none of them.
 * A reply is timed from when its request was due, so a slow server cannot slow the sender and hide its own delay.
 */
import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { request } from "undici";
import { signedHeaders } from "../demo/github/webhooks.ts";

export interface Barrage {
  url: string;
  secret: string;
  perSecond: number;
  seconds: number;
  /** Sent in turn, each time as a new delivery. */
  samples: { event: string; body: string }[];
}

export interface WebhookReply {
  guid: string;
  sample: number;
  status: number;
  ms: number;
}

const { url, secret, perSecond, seconds, samples } = (await json(process.stdin)) as Barrage;

async function send(sample: number, due: number): Promise<WebhookReply> {
  const delivery = { ...(samples[sample] as Barrage["samples"][number]), guid: randomUUID() };
  const status = await request(url, { method: "POST", headers: signedHeaders(secret, delivery), body: delivery.body })
    .then(({ statusCode, body }) => body.dump().then(() => statusCode))
    .catch(() => 0);
  return { guid: delivery.guid, sample, status, ms: performance.now() - due };
}

// The first request compiles the sender's own HTTP parser.
await (await request(new URL("/healthz", url))).body.dump();
const replies: Promise<WebhookReply>[] = [];
const start = performance.now();
for (let index = 0; index < perSecond * seconds; index++) {
  const due = start + (1000 * index) / perSecond;
  if (due > performance.now()) await sleep(due - performance.now());
  replies.push(send(index % samples.length, due));
}
console.log(JSON.stringify(await Promise.all(replies)));
