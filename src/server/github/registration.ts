/** GitHub's manifest flow: the operator's browser takes the manifest to GitHub, and returns with a code for secrets. */
import { randomBytes } from "node:crypto";
import { Octokit } from "@octokit/rest";
import { Hono } from "hono";
import { html } from "hono/html";
import { messageOf } from "../../util/errors.ts";
import { WEBHOOK_PATH } from "../api/webhooks.ts";
import type { Listening } from "../listen.ts";
import { listen } from "../listen.ts";
import { webUrlOf } from "./addresses.ts";
import type { AppManifest } from "./manifest.ts";

export type RegisteredApp = Awaited<ReturnType<Octokit["apps"]["createFromManifest"]>>["data"];

export interface RegistrationOptions {
  manifest: AppManifest;
  apiUrl: string;
  publicUrl: string;
  /** Without one, the App belongs to the person who registers it. */
  organization?: string;
  port: number;
  /** GitHub gives the secrets once, so they are saved before the browser is answered. */
  save(app: RegisteredApp): Promise<void>;
}

type Registration = Listening & { registered: Promise<RegisteredApp> };

/** `url` is the page to open. It holds a random secret, so no other page or local user can finish the flow. */
export async function startRegistration(options: RegistrationOptions): Promise<Registration> {
  const { apiUrl, publicUrl, organization } = options;
  const state = randomBytes(16).toString("hex");
  const action = `${webUrlOf(apiUrl)}${organization ? `/organizations/${organization}` : ""}/settings/apps/new?state=${state}`;
  let finish = (_: Promise<RegisteredApp>): void => {};
  const registered = new Promise<RegisteredApp>((resolve) => {
    finish = resolve;
  });

  const pages = new Hono()
    .get(`/${state}`, (c) => {
      const manifest = {
        ...options.manifest,
        url: publicUrl,
        hook_attributes: { url: `${publicUrl}${WEBHOOK_PATH}` },
        callback_urls: [`${publicUrl}/auth/callback`],
        redirect_url: new URL("/registered", c.req.url).href,
      };
      const asks = Object.entries(manifest.default_permissions).map(
        ([name, level]) => html`<li>${name}: ${level}</li>`,
      );
      return c.html(html`<!doctype html><meta name="color-scheme" content="light dark"><title>Register Benchgate</title>
        <body style="font-family: system-ui; max-width: 36rem; margin: 4rem auto"><h1>Register Benchgate</h1>
        <p>This makes a private GitHub App with these permissions:</p><ul>${asks}</ul>
        <form method="post" action="${action}"><input type="hidden" name="manifest" value="${JSON.stringify(manifest)}">
        <button autofocus>Continue on GitHub</button></form></body>`);
    })
    .get("/registered", async (c) => {
      const { code, state: given } = c.req.query();
      if (given !== state || !code) return c.text("This is not the registration that was started here.", 403);
      try {
        const { data } = await new Octokit({ baseUrl: apiUrl }).apps.createFromManifest({ code });
        const saved = options.save(data).then(() => data);
        finish(saved);
        return c.redirect(`${(await saved).html_url}/installations/new`);
      } catch (error) {
        return c.text(
          `The App's secrets were not saved: ${messageOf(error)}. The code lasts an hour; reload to try again.`,
          502,
        );
      }
    });
  const listening = await listen(pages.fetch, { host: "127.0.0.1", port: options.port });
  return { ...listening, url: `${listening.url}/${state}`, registered };
}
