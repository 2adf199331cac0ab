import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startGitHub } from "../../demo/github/github.ts";
import { signedHeaders } from "../../demo/github/webhooks.ts";
import { createLog } from "../../src/cli/logger.ts";
import { createGitHubAccess } from "../../src/server/github/access.ts";
import { startServer } from "../../src/server/server.ts";
import { serverSettingsFrom } from "../../src/server/settings.ts";
import { openStore } from "../../src/store/store.ts";
import { scratch } from "../support/scratch.ts";
import { AGENT_CHANGE, project } from "./fixtures.ts";
import { scriptedAssessor, verdictOf } from "./scripted-assessor.ts";

let github, store, options, server, env;
let logged = "";

beforeAll(async () => {
  github = await startGitHub();
  store = await openStore(scratch());
  env = { ...github.env, BENCHGATE_REPOSITORIES: "Acme/Agent", PORT: "0" };
  const settings = serverSettingsFrom(env);
  const log = createLog(env, { write: (line) => (logged += line) });
  options = { settings, store, log, assessor: scriptedAssessor(store), github: createGitHubAccess(settings, store) };
  server = await startServer(options);
  github.webhooks.url = server.webhookUrl;
});

afterAll(async () => {
  await server.close();
  await Promise.all([github.close(), store.close()]);
});

describe("over HTTP", () => {
  test("a label leads to a verdict, which the metrics count and the history shows as accepted", async () => {
    const repository = github.createRepository("ACME/agent", { files: project(), private: false });
    const pull = await repository.open({ files: AGENT_CHANGE });
    await pull.label();
    const { detailsUrl } = await pull.until((check) => check.detailsUrl);
    await options.assessor.finish(detailsUrl.split("/").at(-1), verdictOf("regression"));
    await pull.until(({ conclusion }) => conclusion === "failure");
    await pull.comment("/benchgate accept a fair price");
    await pull.until(({ conclusion }) => conclusion === "success");

    expect((await fetch(detailsUrl)).status).toBe(200);
    expect(await (await fetch(`${server.url}/repositories/acme/agent`)).text()).toContain("a fair price");
    const metrics = await (await fetch(`${server.url}/metrics`)).text();
    expect(metrics).toContain('benchgate_verdicts_total{verdict="regression"} 1');
    expect(metrics).toMatch(/benchgate_github_requests_total{method="POST",status="201"} \d/);
    expect(metrics).not.toContain("acme");
    expect(await (await fetch(`${server.url}/healthz`)).json()).toEqual({ status: "ok" });
  });

  const post = (body, secret = env.WEBHOOK_SECRET) =>
    fetch(server.webhookUrl, {
      method: "POST",
      body,
      headers: signedHeaders(secret, { event: "ping", guid: "1", body }),
    });

  test("only webhooks that are signed with the secret and of a sane size are taken", async () => {
    expect((await post("{}")).status).toBe(200);
    expect((await post('{"canary":1}', "development")).status).toBe(401);
    expect((await post("")).status).toBe(401);
    expect((await post("payload=%7B%7D")).status).toBe(500);
    expect((await fetch(server.webhookUrl, { method: "POST", body: "{}" })).status).toBe(400);
    const large = await post(" ".repeat(6 * 1024 ** 2)).then(
      ({ status }) => status,
      () => "cut off",
    );
    expect([413, "cut off"]).toContain(large);
    expect(await (await fetch(`${server.url}/metrics`)).text()).toContain('benchgate_webhooks_total{status="413"} 1');
    expect(logged).not.toContain("canary");
  });

  test("a port that is taken is named", async () => {
    const settings = { ...options.settings, port: Number(new URL(server.url).port) };
    await expect(startServer({ ...options, settings })).rejects.toThrow(/Cannot listen on .*PORT/);
  });
});

describe("settings", () => {
  test.each([
    [{ WEBHOOK_SECRET: undefined }, "WEBHOOK_SECRET: is not set"],
    [{ WEBHOOK_SECRET: " " }, "WEBHOOK_SECRET: is not set"],
    [{ WEBHOOK_SECRET: "development" }, "everyone knows"],
    [{ BENCHGATE_REPOSITORIES: undefined }, "BENCHGATE_REPOSITORIES: is not set"],
    [{ BENCHGATE_REPOSITORIES: "," }, "lists no repository"],
    [{ BENCHGATE_REPOSITORIES: "*/*" }, "owner/name or owner/*"],
    [{ PRIVATE_KEY: "nonsense" }, "private key as PEM"],
    [{ PRIVATE_KEY: undefined, PRIVATE_KEY_PATH: "no-such.pem" }, "no-such.pem"],
    [{ GITHUB_API_URL: "example.com" }, "GITHUB_API_URL: must be"],
    [{ GITHUB_CLIENT_SECRET: "" }, "set both"],
    [{ PORT: "eighty" }, "PORT: must be"],
  ])("%j is refused", (changes, message) => {
    expect(() => serverSettingsFrom({ ...env, ...changes })).toThrow(message);
  });

  test("a key reads the same from one line, or from a file saved on Windows", () => {
    const file = `${scratch({ "key.pem": `\ufeff${env.PRIVATE_KEY.replaceAll("\n", "\r\n")}` })}/key.pem`;
    for (const changes of [
      { PRIVATE_KEY: env.PRIVATE_KEY.replaceAll("\n", "\\n") },
      { PRIVATE_KEY: "", PRIVATE_KEY_PATH: file },
    ])
      expect(serverSettingsFrom({ ...env, ...changes })).toEqual(options.settings);
  });
});

test("the log is JSON with no secret in any field", () => {
  const secrets = ['sk-"quoted"-model-key', "hunter2", "ghs_0123456789abcdefghij", "eC1hY2Nlc3MtdG9rZW46eHl6"];
  let line;
  createLog({ OPENAI_API_KEY: secrets[0] }, { write: (text) => (line = text) }).warn(
    {
      deep: [{ url: `redis://:${secrets[1]}@localhost:1` }],
      header: `Basic ${secrets[3]}`,
      key: env.PRIVATE_KEY,
      kept: "plain",
    },
    `refused ${secrets[0]} and ${secrets[2]}`,
  );
  expect(JSON.parse(line)).toMatchObject({
    level: "warn",
    msg: "refused [removed] and [removed]",
    deep: [{ url: "redis://:[removed]@localhost:1" }],
    header: "Basic [removed]",
    key: "[removed]\n",
    kept: "plain",
  });
});
