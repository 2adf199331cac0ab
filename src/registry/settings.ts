import { InputError } from "../util/errors.ts";

export interface RegistrySettings {
  /** Ends in a slash. */
  url: string;
  token: string;
  /** Patterns for the names that may be published. */
  names: string[];
}

/** With no registry set, nothing is published. There is no default, so a build never goes public by accident. */
export function registrySettingsFrom(env: NodeJS.ProcessEnv): RegistrySettings | undefined {
  const { BENCHGATE_NPM_REGISTRY: registry, BENCHGATE_NPM_TOKEN: token, BENCHGATE_NPM_NAMES: names = "" } = env;
  if (!registry && !token && !names) return undefined;
  const url = URL.parse(registry ?? "");
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new InputError("Set BENCHGATE_NPM_REGISTRY to the registry's http or https URL, with no credentials in it.");
  if (!token) throw new InputError("Set BENCHGATE_NPM_TOKEN to a token that may publish to BENCHGATE_NPM_REGISTRY.");
  const patterns = names.split(/[\s,]+/).filter(Boolean);
  if (patterns.length === 0)
    throw new InputError("Set BENCHGATE_NPM_NAMES to the package names that may be published, such as @acme/*-eval.");
  return { url: `${url.origin}${url.pathname.replace(/\/?$/, "/")}`, token: token.trim(), names: patterns };
}
