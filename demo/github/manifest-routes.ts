/** The manifest flow. Registering gives the one App that the local GitHub hosts what the manifest asks for. */
import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { appShape } from "./account-shapes.ts";
import { refuse } from "./auth.ts";
import { API_ROOT, type GitHubState } from "./world.ts";

export function manifestRoutes(world: GitHubState, privateKey: () => string): Hono {
  const codes = new Set<string>();
  return new Hono()
    .on("POST", ["/settings/apps/new", "/organizations/:org/settings/apps/new"], async (c) => {
      const manifest = JSON.parse(String((await c.req.parseBody()).manifest));
      if (!manifest.url || !manifest.hook_attributes?.url || manifest.name.length > 34) refuse(422, "Invalid manifest");
      Object.assign(world.app, { permissions: manifest.default_permissions, events: manifest.default_events });
      const code = randomUUID();
      codes.add(code);
      return c.redirect(`${manifest.redirect_url}?${new URLSearchParams({ code, state: c.req.query("state") ?? "" })}`);
    })
    .post(`${API_ROOT}/app-manifests/:code/conversions`, (c) => {
      if (!codes.delete(c.req.param("code"))) refuse(404, "Not Found");
      const secrets = { client_id: "Iv1.local", client_secret: randomUUID(), webhook_secret: world.app.webhookSecret };
      return c.json({ ...appShape(world), ...secrets, pem: privateKey() }, 201);
    });
}
