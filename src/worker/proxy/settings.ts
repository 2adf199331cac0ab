import { homedir } from "node:os";
import querystring from "node:querystring";
import { execaSync } from "execa";
import { InputError } from "../../util/errors.ts";

export interface Upstream {
  /** Ends in a slash, and holds no credentials. */
  url: string;
  authorization?: string;
}

export interface PackageSettings {
  /** A function, because asking npm for its registry is slow and most runs build nothing. */
  registry(): Upstream;
  scopes: ReadonlyMap<string, Upstream>;
  /** Patterns for the further hosts that may be read. */
  hosts: string[];
}

export function packageSettingsFrom(env: NodeJS.ProcessEnv): PackageSettings {
  const given = env.BENCHGATE_BUILD_REGISTRY;
  let registry = given ? upstreamOf("BENCHGATE_BUILD_REGISTRY", given) : undefined;
  return {
    registry: () => (registry ??= upstreamOf("npm's registry setting", registryOfNpm(env))),
    scopes: new Map(listOf(env.BENCHGATE_BUILD_SCOPES).map(scopeOf)),
    hosts: listOf(env.BENCHGATE_BUILD_HOSTS).map(hostOf),
  };
}

/** Asked in the home folder, so that no repository's own `.npmrc` has a say. */
function registryOfNpm(env: NodeJS.ProcessEnv): string {
  return env.npm_config_registry || execaSync("npm", ["config", "get", "registry"], { cwd: homedir(), env }).stdout;
}

function listOf(text = ""): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

function scopeOf(text: string): [string, Upstream] {
  const [, scope, url] = /^(@[\w.-]+)=(.+)$/.exec(text) ?? [];
  if (!scope || !url) throw new InputError("BENCHGATE_BUILD_SCOPES: write each as @scope=https://:TOKEN@host/path.");
  return [scope, upstreamOf(`BENCHGATE_BUILD_SCOPES, for ${scope},`, url)];
}

function hostOf(text: string): string {
  if (/^(\*\.)?[\w.-]+(:\d+)?$/.test(text)) return text.toLowerCase();
  throw new InputError(`BENCHGATE_BUILD_HOSTS: "${text}" is not a host, such as models.dev or *.example.com.`);
}

/** A password alone is a token. No message repeats the URL, which may hold one. */
function upstreamOf(setting: string, text: string): Upstream {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) throw new InputError(`${setting} is not an http or https URL.`);
  const [user, password] = [querystring.unescape(url.username), querystring.unescape(url.password)];
  const authorization =
    user && password ? `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` : `Bearer ${password || user}`;
  return { url: `${url.origin}${url.pathname.replace(/\/?$/, "/")}`, ...((user || password) && { authorization }) };
}
