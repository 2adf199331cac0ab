/** Webhooks are hints. Each records what only it knows, names a pull request to look at, and returns. */
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { pino } from "pino";
import { Probot, ProbotOctokit } from "probot";
import { isLabel, type PullCommand } from "../../domain/pull.ts";
import { addCommand } from "../../store/pulls/commands.ts";
import { pullRecords } from "../../store/pulls/pulls.ts";
import { messageOf } from "../../util/errors.ts";
import { aboutOf } from "../github/check-run.ts";
import { branchOf, groupOf, type PullPayload, pullOf } from "../github/reads.ts";
import type { Parts } from "../parts.ts";
import { commandIn } from "../pulls/parse-command.ts";
import type { Reconciler } from "../pulls/reconciler.ts";
import { isAllowed } from "../settings.ts";

export const WEBHOOK_PATH = "/api/github/webhooks";

/** Only a push of thousands of commits is larger, and the sweep makes up for that one. */
const MAX_WEBHOOK_MB = 5;

export interface Listeners {
  reconciler: Pick<Reconciler, "look" | "hint">;
  /** A branch that matters to a repository's checks has moved. */
  moved(repository: string): void;
  answered(status: number): void;
}

type Delivery = Parameters<Probot["webhooks"]["verifyAndReceive"]>[0];

export async function createIntake(parts: Parts, listeners: Listeners): Promise<Hono> {
  const { appId, privateKey, webhookSecret, apiUrl } = parts.settings;
  const probot = await new Probot({
    appId,
    privateKey,
    secret: webhookSecret,
    baseUrl: apiUrl,
    // Its log would hold each refused payload whole, and its client is never used.
    log: pino({ level: "silent" }),
    Octokit: ProbotOctokit.defaults((options: object) => ({ ...options, throttle: { enabled: false } })),
  }).ready();
  subscribe(probot, parts, listeners);

  const tooLarge = `A webhook may be at most ${MAX_WEBHOOK_MB} MB.`;
  return new Hono().post(
    WEBHOOK_PATH,
    async (c, next) => {
      await next();
      listeners.answered(c.res.status);
    },
    bodyLimit({ maxSize: MAX_WEBHOOK_MB * 1024 ** 2, onError: (c) => c.text(tooLarge, 413) }),
    async (c) => {
      const [id, name, signature] = ["x-github-delivery", "x-github-event", "x-hub-signature-256"].map((header) =>
        c.req.header(header),
      );
      if (!id || !name || !signature) return c.text("This is not a signed webhook from GitHub.", 400);
      const payload = await c.req.text();
      try {
        await probot.webhooks.verifyAndReceive({ id, name, signature, payload } as Delivery);
        return c.text("ok");
      } catch (error) {
        if (payload && (await probot.webhooks.verify(payload, signature))) {
          parts.log.error({ delivery: id, event: name, error: messageOf(error) }, "could not take a webhook");
          return c.text("The webhook was not recorded. It must be JSON; the server's log has the cause.", 500);
        }
        parts.log.warn({}, "refused a webhook whose signature does not match WEBHOOK_SECRET");
        return c.text("The signature does not match the webhook secret.", 401);
      }
    },
  );
}

interface Envelope {
  repository?: { full_name: string };
  installation?: { id: number } | null;
  sender?: { login: string; type?: string };
}

const PULL_EVENTS = [
  "pull_request.opened",
  "pull_request.reopened",
  "pull_request.closed",
  "pull_request.synchronize",
  "pull_request.edited",
  "pull_request.labeled",
  "pull_request.unlabeled",
  "pull_request.converted_to_draft",
  "pull_request.ready_for_review",
] as const;

function subscribe(probot: Probot, { settings, db, github }: Parts, { reconciler, moved }: Listeners): void {
  type Ask = (command: Omit<PullCommand, "repository" | "by" | "source">, source?: string) => Promise<void>;

  /** Runs `handle` for an allowed repository. `ask` records a command, unless a bot sent the event. */
  async function admit(
    { id, payload }: { id: string; payload: Envelope },
    handle: (repository: string, ask: Ask) => unknown,
  ): Promise<void> {
    const { installation, sender } = payload;
    const repository = payload.repository?.full_name.toLowerCase();
    if (!repository || !isAllowed(settings, repository)) return;
    if (installation) github.learn(repository, installation.id);
    await handle(repository, async (command, source = id) => {
      if (!sender || sender.type === "Bot") return;
      await addCommand(db, { ...command, repository, by: sender.login, source });
      // A label comes with a hint, and one look will do for both.
      if (command.kind !== "label") reconciler.look({ repository, number: command.number });
    });
  }

  probot.on([...PULL_EVENTS], (event) =>
    admit(event, async (repository, ask) => {
      const { payload } = event;
      if ("label" in payload && !isLabel(payload.label?.name ?? "")) return;
      if (payload.action === "edited" && !payload.changes.base) return;
      const pull = pullOf(repository, payload.pull_request as PullPayload);
      if (payload.action === "labeled")
        await ask({ kind: "label", number: pull.number, head: pull.head, at: pull.updatedAt });
      await reconciler.hint({ pull, open: payload.pull_request.state === "open" });
    }),
  );

  probot.on("pull_request_review.submitted", (event) =>
    admit(event, (repository, ask) => {
      const { review, pull_request } = event.payload;
      const { number, fork, updatedAt } = pullOf(repository, pull_request as PullPayload);
      return (
        fork &&
        review.state.toLowerCase() === "approved" &&
        ask({ kind: "approve", number, head: review.commit_id, at: updatedAt })
      );
    }),
  );

  probot.on("issue_comment.created", (event) =>
    admit(event, (_, ask) => {
      const { issue, comment } = event.payload;
      const command = issue.pull_request && commandIn(comment.body);
      return (
        command &&
        ask({ ...command, number: issue.number, at: Date.parse(comment.created_at) }, `comment ${comment.id}`)
      );
    }),
  );

  probot.on(["check_run.requested_action", "check_run.rerequested"], (event) =>
    admit(event, (_, ask) => {
      const { payload } = event;
      const { app, external_id, head_sha: head, completed_at, started_at } = payload.check_run;
      const pressed = payload.action === "rerequested" ? "rerun" : payload.requested_action?.identifier;
      const kind = (["rerun", "run", "more", "accept"] as const).find((known) => known === pressed);
      const about = app?.id === settings.appId && aboutOf(external_id);
      // A press carries no time, but it answers what the run said.
      return kind && about && ask({ kind, ...about, head, at: Date.parse(completed_at ?? started_at) });
    }),
  );

  probot.on("check_suite.rerequested", (event) =>
    admit(event, async (repository, ask) => {
      const { app, head_sha: head, updated_at } = event.payload.check_suite;
      if (app.id !== settings.appId) return;
      for (const { number } of await pullRecords(db, { repository, head }))
        await ask({ kind: "rerun", number, head, at: Date.parse(updated_at) }, `${event.id} ${number}`);
    }),
  );

  probot.on("merge_group", (event) =>
    admit(event, (repository) => {
      const { action, merge_group: group } = event.payload;
      const pull = groupOf(repository, event.payload.repository?.default_branch ?? "", group.head_ref, group.head_sha);
      return pull && reconciler.hint({ pull, open: action === "checks_requested", base: group.base_sha });
    }),
  );

  probot.on("push", (event) =>
    admit(event, async (repository) => {
      const branch = branchOf(event.payload.ref);
      const matters =
        branch === event.payload.repository.default_branch ||
        (await pullRecords(db, { repository })).some(({ baseBranch }) => baseBranch === branch);
      if (matters) moved(repository);
    }),
  );
}
