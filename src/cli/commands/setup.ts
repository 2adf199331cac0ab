import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { access, constants, mkdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { keepOutOfGit } from "../../git/working-tree.ts";
import { registeredText } from "../../report/commands/setup.ts";
import { readManifest } from "../../server/github/manifest.ts";
import { type RegisteredApp, startRegistration } from "../../server/github/registration.ts";
import { InputError, orInputError } from "../../util/errors.ts";
import { wholeNumber } from "../options.ts";

interface Options {
  url: string;
  repositories: string;
  org?: string;
  name?: string;
  apiUrl: string;
  externalRunner?: boolean;
  port?: number;
  dir: string;
}

export function register(program: Command): void {
  program
    .command("setup")
    .description("register the GitHub App, and save its secrets")
    .requiredOption("--url <url>", "where GitHub and readers will reach the server", address)
    .requiredOption(
      "--repositories <list>",
      "the repositories that may use it, such as acme/agent,acme-labs/*",
      shaped(/^[\w-]+\/(\*|[\w.-]+)(,[\w-]+\/(\*|[\w.-]+))*$/, "owner/name or owner/*, with commas between"),
    )
    .option(
      "--org <name>",
      "the organization that will own the App (default: you)",
      shaped(/^[\w-]+$/, "an organization's login"),
    )
    .option("--name <name>", "the App's name, which you can still change on GitHub")
    .option(
      "--api-url <url>",
      "the API of a GitHub Enterprise Server",
      address,
      process.env.GITHUB_API_URL || "https://api.github.com",
    )
    .option("--external-runner", "also ask for the permission to start workflows, for `runner: external`")
    .option("--port <n>", "the local port of the page that starts the registration (default: a free one)", wholeNumber)
    .option("--dir <folder>", "where to write benchgate.env and worker.env", ".")
    .action(setup);
}

function shaped(pattern: RegExp, what: string): (text: string) => string {
  return (text) => {
    if (!pattern.test(text)) throw new InvalidArgumentError(`Give ${what}.`);
    return text;
  };
}

function address(text: string): string {
  return shaped(/^https?:\/\/[^\s'?#]+$/, "an http or https URL")(text).replace(/\/+$/, "");
}

async function setup(options: Options): Promise<void> {
  const files = { server: join(options.dir, "benchgate.env"), worker: join(options.dir, "worker.env") };
  const taken = Object.values(files).find((file) => existsSync(file));
  if (taken) throw new InputError(`${taken} already holds secrets. Move it away, or give another --dir.`);
  await orInputError(`Cannot write to ${options.dir}`, async () => {
    await mkdir(options.dir, { recursive: true, mode: 0o700 });
    await access(options.dir, constants.W_OK);
    await keepOutOfGit(options.dir, [basename(files.server), basename(files.worker)]);
  });

  const manifest = readManifest(options.externalRunner);
  // An App's name must be unique on GitHub.
  manifest.name =
    options.name ?? `${manifest.name} for ${options.org ?? options.repositories.split("/")[0]}`.slice(0, 34);
  const { apiUrl, url: publicUrl, org: organization, port = 0 } = options;
  const save = (app: RegisteredApp): Promise<void> => saveSecrets(files, options, app);
  const registration = await startRegistration({ manifest, apiUrl, publicUrl, organization, port, save });
  console.error(`Open this in a browser that is signed in to GitHub:\n\n  ${registration.url}\n`);
  const app = await registration.registered.finally(registration.close);
  console.log(registeredText({ name: app.name, page: app.html_url, files }));
}

/** A worker's file holds none of the App's secrets. */
async function saveSecrets(
  files: Record<"server" | "worker", string>,
  options: Options,
  app: RegisteredApp,
): Promise<void> {
  const shared = { BENCHGATE_WORKER_TOKEN: randomBytes(32).toString("hex") };
  const server = {
    APP_ID: app.id,
    PRIVATE_KEY: app.pem.replace(/\r?\n/g, "\\n"),
    WEBHOOK_SECRET: app.webhook_secret,
    GITHUB_CLIENT_ID: app.client_id,
    GITHUB_CLIENT_SECRET: app.client_secret,
    GITHUB_API_URL: options.apiUrl,
    BENCHGATE_PUBLIC_URL: options.url,
    BENCHGATE_REPOSITORIES: options.repositories,
    ...shared,
  };
  for (const [file, settings] of [
    [files.server, server],
    [files.worker, shared],
  ] as const) {
    const lines = Object.entries(settings).map(([name, value]) => `${name}='${value ?? ""}'\n`);
    await writeFile(file, lines.join(""), { mode: 0o600, flag: "wx", flush: true });
  }
}
