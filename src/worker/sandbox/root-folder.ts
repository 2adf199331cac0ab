/** The folder that bubblewrap shows as `/`. It is made once, because each further mount costs every command time. */
import { existsSync, lstatSync, readdirSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { execute, makePublicFile, makePublicFolder } from "./folders.ts";
import { writeIdentityFiles } from "./instance.ts";
import type { Mount } from "./sandbox.ts";
import { scratchFolder } from "./scratch.ts";

const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

/** What toolchains and browsers read from /etc. None of it is a secret. */
const SETTINGS =
  /^(alternatives|ld\.so\.cache|ld-musl.*|fonts|chromium\.d|java-.*|os-release|protocols|services|mime\.types)$/;
const CERTIFICATES = ["/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust/extracted"];

/** Where operators keep their own files under /usr, as the usual Node image does with /usr/src/app. */
const PRIVATE_FOLDERS = ["/usr/src", "/usr/etc", "/usr/local/src", "/usr/local/etc", "/usr/local/var"];

/** Makes the folder. The result gives bubblewrap's flags for showing it, with the system's programs and `mounts`. */
export async function makeRootFolder(uid: number): Promise<(mounts: Mount[]) => string[]> {
  const root = scratchFolder();
  const binds = ["--ro-bind", root, "/"];
  for (const at of ["/proc", "/dev", "/var/empty"]) makePublicFolder(root, at);
  symlinkSync("/tmp", join(root, "var/tmp"));
  for (const folder of SYSTEM_FOLDERS.filter(existsSync)) {
    if (lstatSync(folder).isSymbolicLink()) symlinkSync(readlinkSync(folder), join(root, folder));
    else {
      makePublicFolder(root, folder);
      binds.push("--ro-bind", folder, folder);
    }
  }
  for (const folder of privateFolders()) binds.push("--ro-bind", join(root, "var/empty"), folder);
  writeIdentityFiles(root, uid);
  await copySettings(root);

  // The root is read-only inside, so each mount point has to be made from outside.
  const bind = ({ host, at, writable }: Mount): string[] => {
    if (!existsSync(root + at)) {
      if (statSync(host).isDirectory()) makePublicFolder(root, at);
      else makePublicFile(root, at, "");
    }
    return [writable ? "--bind" : "--ro-bind", host, at];
  };
  return (mounts) => [...binds, "--proc", "/proc", "--dev", "/dev", ...mounts.flatMap(bind), "--remount-ro", "/dev"];
}

async function copySettings(root: string): Promise<void> {
  const names = readdirSync("/etc").filter((name) => SETTINGS.test(name));
  const paths = [...names.map((name) => `/etc/${name}`), ...CERTIFICATES.filter(existsSync)];
  for (const parent of new Set(paths.map((path) => dirname(path)))) {
    makePublicFolder(root, parent);
    const sources = paths.filter((path) => dirname(path) === parent);
    // What Benchgate's own user may not read, the sandbox does without.
    await execute("cp", ["-RPp", "--", ...sources, join(root, parent)]).catch(() => {});
  }
}

/** The folders under /usr to hide, which include Benchgate's own unless that is one of the system's. */
function privateFolders(): string[] {
  const own = [process.cwd(), homedir(), process.env.BENCHGATE_DATA_DIR ?? ""];
  const isOwn = (path: string): boolean => /^\/usr\/(?!(local\/)?(s?bin|lib\w*|share|include)$|local$)/.test(path);
  const folders = [...PRIVATE_FOLDERS, ...own.filter(isOwn)].filter(
    (path) => existsSync(path) && readdirSync(path).length,
  );
  return folders.filter((path) => !folders.some((other) => path.startsWith(`${other}/`)));
}
