import { execFileSync } from "node:child_process";
import { homedir } from "node:os";
import querystring from "node:querystring";
import { InputError } from "../../util/errors.ts";

interface Registry {
  /** Ends in a slash, and holds no credentials. */
  url: string;
  authorization?: string;
}

export interface PackageSettings {
  /** A function, because asking npm for its registry is slow and most runs build nothing. */
  registry(): Registry;
  scopes: ReadonlyMap<string, Registry>;
  /** Patterns for the further hosts that may be read. */
  hosts: string[];
}

export function packageSettingsFrom(env: NodeJS.ProcessEnv): PackageSettings {
  const given = env.BENCHGATE_BUILD_REGISTRY;
  let registry = given ? parseRegistry("BENCHGATE_BUILD_REGISTRY", given) : undefined;
  return {
    registry: () => (registry ??= parseRegistry("npm's registry setting", registryOfNpm(env))),
    scopes: new Map(listOf(env.BENCHGATE_BUILD_SCOPES).map(parseScope)),
    hosts: listOf(env.BENCHGATE_BUILD_HOSTS).map(parseHost),
  };
}

export function registriesOf({ registry, scopes }: PackageSettings): Registry[] {
  return [registry(), ...scopes.values()];
}

/** Asked in the home folder, so that no repository's own `.npmrc` has a say. */
function registryOfNpm(env: NodeJS.ProcessEnv): string {
  const options = { cwd: homedir(), env: { ...process.env, ...env }, stdio: "pipe", encoding: "utf8" } as const;
  return env.npm_config_registry || execFileSync("npm", ["config", "get", "registry"], options).trim();
}

function listOf(text = ""): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

function parseScope(text: string): [string, Registry] {
  const [, scope, url] = /^(@[\w.-]+)=(.+)$/.exec(text) ?? [];
  if (!scope || !url) throw new InputError("BENCHGATE_BUILD_SCOPES: write each as @scope=https://:TOKEN@host/path.");
  return [scope, parseRegistry(`BENCHGATE_BUILD_SCOPES, for ${scope},`, url)];
}

function parseHost(text: string): string {
  if (/^(\*\.)?[\w.-]+(:\d+)?$/.test(text)) return text.toLowerCase();
  throw new InputError(`BENCHGATE_BUILD_HOSTS: "${text}" is not a host, such as models.dev or *.example.com.`);
}

/** A password alone is a token. No message repeats the URL, which may hold one. */
function parseRegistry(setting: string, text: string): Registry {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) throw new InputError(`${setting} is not an http or https URL.`);
  const [user, password] = [querystring.unescape(url.username), querystring.unescape(url.password)];
  const authorization =
    user && password ? `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` : `Bearer ${password || user}`;
  return { url: `${url.origin}${url.pathname.replace(/\/?$/, "/")}`, ...((user || password) && { authorization }) };
}
