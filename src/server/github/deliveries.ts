import type { Octokit } from "@octokit/rest";

/** GitHub keeps deliveries for three days. */
const KEPT_MS = 3 * 24 * 60 * 60_000;
/** A delivery is listed only once it has ended, which can be a while after its time. */
const OVERLAP_MS = 10 * 60_000;
/** These bound the requests of one sweep, and the repeats of a webhook that the server can never take. */
const MAX_PAGES = 30;
const MAX_ATTEMPTS = 5;

/** The events that say something which GitHub's state does not: who asked for what. */
const IRREPLACEABLE = new Set([
  "pull_request.labeled",
  "pull_request_review.submitted",
  "issue_comment.created",
  "check_run.requested_action",
  "check_run.rerequested",
  "check_suite.rerequested",
]);

/** The returned function has GitHub redeliver the webhooks that failed since its last call, and counts them. */
export function createRedelivery(app: Octokit): () => Promise<number> {
  let lookedAt = Date.now() - KEPT_MS;
  return async () => {
    const startedAt = Date.now();
    const attempts = await attemptsSince(app, lookedAt - OVERLAP_MS);
    const lost = [...attempts.values()].filter(({ arrived, count }) => !arrived && count < MAX_ATTEMPTS).reverse();
    for (const { id } of lost) await app.apps.redeliverWebhookDelivery({ delivery_id: id });
    lookedAt = startedAt;
    return lost.length;
  };
}

type Deliveries = Map<string, { id: number; count: number; arrived: boolean }>;

/** The delivery attempts of each event, newest event first. */
async function attemptsSince(app: Octokit, since: number): Promise<Deliveries> {
  const attempts: Deliveries = new Map();
  let pages = 0;
  for await (const { data } of app.paginate.iterator(app.apps.listWebhookDeliveries, { per_page: 100 })) {
    const recent = data.filter(({ delivered_at }) => Date.parse(delivered_at) >= since);
    for (const { id, guid, event, action, status_code } of recent) {
      if (!IRREPLACEABLE.has(`${event}.${action}`)) continue;
      const { count = 0, arrived = false } = attempts.get(guid) ?? {};
      const succeeded = status_code >= 200 && status_code < 300;
      // The id may be a BigInt, whatever its type says, and is passed on untouched.
      attempts.set(guid, { id: id as number, count: count + 1, arrived: arrived || succeeded });
    }
    if (recent.length < data.length || ++pages === MAX_PAGES) break;
  }
  return attempts;
}
