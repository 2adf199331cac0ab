/** Decides where a request may go. Credentials go only to the registry they were given for, and only for a package. */
import picomatch from "picomatch";
import { type PackageSettings, registriesOf } from "./settings.ts";

export type ProxyRoute =
  | { to: "registry"; url: string; authorization?: string; tarball: boolean }
  | { to: "host"; url: string }
  /** A registry's own API, such as audits and accounts. */
  | { to: "nothing" }
  | { to: "denied" };

/** Lockfiles name these, whichever registry the operator uses. */
const PUBLIC_REGISTRIES = ["registry.npmjs.org", "registry.yarnpkg.com"];
const TARBALL = /(?:@[^/]+\/)?[^/]+\/-\/(?:@[^/]+\/)?[^/]+\.tgz$/;
const PATH_PART = /^(?!\.\.?$)[\w@.+~!*'()-]+$/;

export const LOOPBACK: string[] = ["localhost", "127.0.0.1", "[::1]"];

export function routeOf(url: URL, settings: PackageSettings): ProxyRoute {
  const registries = registriesOf(settings);
  const asked = `${url.origin}${url.pathname}`;
  const [named] = registries.filter((each) => asked.startsWith(each.url)).sort((a, b) => b.url.length - a.url.length);
  if (named) return packageRoute(asked.slice(named.url.length), settings);
  if (PUBLIC_REGISTRIES.includes(url.host)) return packageRoute(url.pathname.slice(1), settings);
  if (picomatch.isMatch(url.host, settings.hosts)) return { to: "host", url: `${asked}${url.search}` };
  // A lockfile that was made behind someone's mirror is served from the operator's registry.
  const [tarball] = TARBALL.exec(url.pathname.slice(-1000)) ?? [];
  if (tarball) return packageRoute(tarball, settings);
  return LOOPBACK.includes(url.hostname) ? packageRoute(url.pathname.slice(1), settings) : { to: "denied" };
}

function packageRoute(path: string, settings: PackageSettings): ProxyRoute {
  const parts = path.replace(/%2f/gi, "/").replaceAll("%40", "@").split("/");
  if (/^[-_]/.test(path) || !parts.every((part) => PATH_PART.test(part))) return { to: "nothing" };
  // GitHub Packages keeps its tarballs under download/@scope/.
  const download = parts[0] === "download" && parts.length > 2;
  const { url, authorization } = settings.scopes.get(parts[download ? 1 : 0] ?? "") ?? settings.registry();
  const tarball = download || parts.includes("-");
  const rest = tarball ? parts.join("/") : parts.join("/").replace(/^(@[^/]+)\//, "$1%2f");
  return { to: "registry", url: `${url}${rest}`, authorization, tarball };
}
