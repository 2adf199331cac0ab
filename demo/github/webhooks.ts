/** Signs and sends webhooks. As on GitHub, one that fails is sent again only when the App asks. */
import { createHmac, randomUUID } from "node:crypto";
import { identity, repositoryShape, userShape } from "./account-shapes.ts";
import { type GitHubState, INSTALLATION_ID, type WebhookDelivery } from "./world.ts";

const TIMEOUT_MS = 10_000;
const FIRST_DELIVERY_ID = 2n ** 61n + 1n;

/** `fail` records a failed delivery, `lose` leaves no trace, and `hold` keeps it until `release`. */
export type Fate = "deliver" | "repeat" | "hold" | "fail" | "lose";

export interface Webhooks {
  /** The App's webhook address. Until it is set, deliveries fail. */
  url?: string;
  /** What becomes of each webhook from now on. */
  fate: Fate;
  /** Sends the held webhooks, in the order that `arrange` puts them. */
  release(arrange?: (held: WebhookDelivery[]) => WebhookDelivery[]): Promise<void>;
  redeliver(delivery: WebhookDelivery): void;
  /** Resolves once no webhook is on its way. */
  settled(): Promise<void>;
  emit: GitHubState["emit"];
}

export function signedHeaders(secret: string, { event, guid, body }: Pick<WebhookDelivery, "event" | "guid" | "body">) {
  return {
    "content-type": "application/json",
    "x-github-event": event,
    "x-github-delivery": guid,
    "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
  };
}

export function createWebhooks(world: GitHubState): Webhooks {
  const held: WebhookDelivery[] = [];
  const sending = new Set<Promise<void>>();

  function record(message: Omit<WebhookDelivery, "id" | "at">): WebhookDelivery {
    const id = FIRST_DELIVERY_ID + BigInt(world.deliveries.length);
    const delivery = { ...message, id, at: new Date().toISOString() };
    world.deliveries.push(delivery);
    return delivery;
  }

  async function statusOf(delivery: WebhookDelivery): Promise<number> {
    if (!webhooks.url) return 0;
    const response = await fetch(webhooks.url, {
      method: "POST",
      headers: signedHeaders(world.app.webhookSecret, delivery),
      body: delivery.body,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.text();
    return response.status;
  }

  function send(delivery: WebhookDelivery): Promise<void> {
    const sent = statusOf(delivery)
      .catch(() => 0)
      .then((status) => {
        delivery.status = status;
        sending.delete(sent);
      });
    sending.add(sent);
    return sent;
  }

  const webhooks: Webhooks = {
    fate: "deliver",
    async emit(event, repository, sender, payload) {
      const { fate } = webhooks;
      // Any App that may write checks hears of its own runs without asking.
      if (fate === "lose" || !(world.app.events.includes(event) || event.startsWith("check_"))) return;
      const body = JSON.stringify({
        ...payload,
        repository: repositoryShape(world, repository),
        sender: userShape(world, sender),
        installation: identity(INSTALLATION_ID),
      });
      const action = typeof payload.action === "string" ? payload.action : undefined;
      const delivery = record({
        guid: randomUUID(),
        event,
        action,
        repository: repository.id,
        body,
        redelivery: false,
      });
      if (fate === "hold") held.push(delivery);
      else if (fate === "fail") delivery.status = 0;
      else await send(delivery);
      if (fate === "repeat") await send(delivery);
    },
    async release(arrange = (all) => all) {
      for (const delivery of arrange(held.splice(0))) await send(delivery);
    },
    redeliver: (delivery) => void send(record({ ...delivery, redelivery: true, status: undefined })),
    async settled() {
      while (sending.size > 0) await Promise.all(sending);
    },
  };
  return webhooks;
}
