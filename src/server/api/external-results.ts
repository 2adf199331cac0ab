/**
 * Takes a workflow's results. No secret is shared: the workflow proves itself with the identity token that GitHub signs
 * for its run. The token must name this one relay, and a run of the default branch's workflow that the App started.
 */
import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { createRemoteJWKSet, jwtVerify } from "jose";
import type { ReadingOptions } from "../../domain/policy/reading.ts";
import { SIDES } from "../../domain/trial.ts";
import { readTrials } from "../../results/read.ts";
import { answerRelay, isAwaited, type Relay, type RelayResult, readRelay } from "../../store/relays.ts";
import type { Db } from "../../store/store.ts";
import { readTar, unpack } from "../../util/archive.ts";
import { InputError } from "../../util/errors.ts";
import type { GitHubAccess } from "../github/access.ts";
import { actionsIssuerOf } from "../github/addresses.ts";

const PATH = "/api/relay";
const MAX_MB = 256;
const FLAGS_IN_POLICY = "(in the policy, these flags go under external.reading)";

export function relayUrl(publicUrl: string, ticket: string): string {
  return `${publicUrl}${PATH}/${ticket}`;
}

export function relayRoutes(
  db: Db,
  github: GitHubAccess,
  { apiUrl, publicUrl }: { apiUrl: string; publicUrl: string },
): Hono {
  const issuer = actionsIssuerOf(apiUrl);
  const keys = createRemoteJWKSet(new URL(`${issuer}/.well-known/jwks`));

  async function isFromItsRun({ ticket, repository, workflow }: Relay, token: string): Promise<boolean> {
    const checks = { issuer, audience: relayUrl(publicUrl, ticket), algorithms: ["RS256"] };
    const claims = (await jwtVerify(token, keys, checks).catch(() => undefined))?.payload;
    if (!claims) return false;
    const { client, at } = await github.api(repository);
    const { full_name, default_branch } = (await client.repos.get(at)).data;
    return (
      claims.workflow_ref === `${full_name}/.github/workflows/${workflow}@refs/heads/${default_branch}` &&
      claims.event_name === "workflow_dispatch" &&
      claims.actor === (await github.login())
    );
  }

  const spent = (): HTTPException =>
    new HTTPException(409, { message: "This relay has had its result, or has expired." });
  return new Hono().post(
    `${PATH}/:ticket`,
    async (c, next) => {
      const relay = await readRelay(db, c.req.param("ticket"));
      const token = c.req.header("authorization")?.replace(/^bearer /i, "") ?? "";
      if (!relay || !(await isFromItsRun(relay, token)))
        return c.text("The token is not that of this relay's workflow run.", 401);
      if (!isAwaited(relay)) throw spent();
      return next();
    },
    bodyLimit({
      maxSize: MAX_MB * 2 ** 20,
      onError: (c) => c.text(`The results are over the limit of ${MAX_MB} MB.`, 413),
    }),
    async (c) => {
      const { reading = "{}" } = (await readRelay(db, c.req.param("ticket"))) ?? {};
      const result = await resultIn(Buffer.from(await c.req.arrayBuffer()), JSON.parse(reading));
      if (!(await answerRelay(db, c.req.param("ticket"), result))) throw spent();
      return "problem" in result ? c.text(result.problem, 422) : c.text("Taken.");
    },
  );
}

/** `tar` holds results in any format that `judge` reads, for the agents, files or folders named `base` and `head`. */
async function resultIn(tar: Buffer, reading: ReadingOptions): Promise<RelayResult> {
  const dir = await mkdtemp(join(tmpdir(), "benchgate-relay-"));
  const [archive, results] = [join(dir, "results.tar"), join(dir, "results")];
  try {
    await writeFile(archive, tar);
    // The agent under test may have written some of these files.
    await readTar(archive, ({ kind, path }) => {
      if (kind === "symlink") throw new InputError(`${path} is a link; send only files`);
      return undefined;
    });
    await unpack(archive, results);
    const names = await readdir(results);
    if (names.length === 0) return { problem: "it sent no files, so its benchmark step failed or wrote none." };
    const read = await readTrials(
      names.map((name) => join(results, name)),
      SIDES,
      reading,
    );
    return { trials: { base: read.get("base") ?? [], head: read.get("head") ?? [] } };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const problem = error.message.replaceAll(`${results}/`, "");
    return { problem: / --(score|threshold|cached-tokens)/.test(problem) ? `${problem} ${FLAGS_IN_POLICY}` : problem };
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
