/** As much of GitHub Actions as an external runner meets: dispatches, their runs, and the identity tokens of runs. */
import { Hono } from "hono";
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import { parse } from "yaml";
import { asInstallation, found, refuse, repositoryAt } from "./auth.ts";
import { API_ROOT, botOf, type GitHubState, tipOf } from "./world.ts";

const ISSUER = "/_services/token";
const WORKFLOW = `${API_ROOT}/repos/:owner/:repo/actions/workflows/:file`;

export interface WorkflowRun {
  file: string;
  title: string;
  inputs: Record<string, string>;
  /** Where a job with `id-token: write` asks for its token, adding `audience`. */
  tokenUrl: string;
  claims: JWTPayload;
}

export async function localActions(): Promise<{ runs: WorkflowRun[]; routes(world: GitHubState): Hono }> {
  const { privateKey, publicKey } = await generateKeyPair("RS256");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "local", alg: "RS256" }];
  const runs: WorkflowRun[] = [];

  const routes = (world: GitHubState): Hono =>
    new Hono()
      .post(`${WORKFLOW}/dispatches`, asInstallation(world, "actions"), async (c) => {
        const [repository, file] = [repositoryAt(world, c), c.req.param("file")];
        const { ref, inputs } = await c.req.json<{ ref: string; inputs: Record<string, string> }>();
        const path = `.github/workflows/${file}`;
        const workflow = parse(found(repository.objects.read(tipOf(repository, ref), path)).toString());
        const [declared, given] = [workflow.on.workflow_dispatch.inputs, inputs].map((names) =>
          Object.keys(names).sort().join(),
        );
        if (declared !== given) refuse(422, "Unexpected inputs provided");
        runs.push({
          file,
          inputs,
          title: workflow["run-name"].replace(/\$\{\{ inputs\.(\w+) \}\}/g, (_: string, name: string) => inputs[name]),
          tokenUrl: `${world.url}${ISSUER}/request?run=${runs.length}`,
          claims: {
            workflow_ref: `${repository.name}/${path}@refs/heads/${ref}`,
            event_name: "workflow_dispatch",
            actor: botOf(world),
          },
        });
        return c.body(null, 204);
      })
      .get(`${WORKFLOW}/runs`, asInstallation(world, "actions"), (c) => {
        const own = runs.filter(({ file }) => file === c.req.param("file"));
        return c.json({ total_count: own.length, workflow_runs: own.map(({ title }) => ({ display_title: title })) });
      })
      .get(`${ISSUER}/.well-known/jwks`, (c) => c.json({ keys }))
      .get(`${ISSUER}/request`, async (c) => {
        const token = new SignJWT(found(runs[Number(c.req.query("run"))]).claims)
          .setProtectedHeader({ alg: "RS256", kid: "local" })
          .setIssuer(`${world.url}${ISSUER}`)
          .setAudience(c.req.query("audience") ?? "")
          .setExpirationTime("5m");
        return c.json({ value: await token.sign(privateKey) });
      });
  return { runs, routes };
}
