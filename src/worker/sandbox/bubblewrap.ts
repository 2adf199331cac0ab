import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { quote } from "../../util/shell.ts";
import { admit, baseEnv, HOME, makeCellFolders, mountsOf, removeCellFolders } from "./cell.ts";
import { isRoot, NOBODY } from "./folders.ts";
import { sealed } from "./process/descriptors.ts";
import { redirections, sendPorter } from "./process/porter.ts";
import { kill } from "./process/processes.ts";
import { exitOf, type Launched, type Started, type Stdio, supervise } from "./process/supervise.ts";
import { findProgram, toolchainsFor } from "./programs.ts";
import { makeRootFolder, type RootFolder } from "./root-folder.ts";
import { type Mount, type Sandbox, SandboxError, type SandboxInstance, type SandboxPlan } from "./sandbox.ts";
import { asChild, bridgeStep, GATEWAY_SOCKET, GATEWAY_URL, preamble, processLimitStep } from "./shell.ts";

/** The shell is process 1, so bubblewrap exits only when the kernel has ended every process of the sandbox. */
const ISOLATION =
  "--unshare-all --unshare-user --as-pid-1 --die-with-parent --new-session --hostname sandbox --cap-drop ALL";

interface Identity {
  uid: number;
  /** Who must own the mounts on the host. */
  owner?: number;
  flags: string[];
  /** What runs the shell. */
  wrapper: string[];
}

const AS_ONESELF: Identity = { uid: 1000, flags: ["--uid", "1000", "--gid", "1000"], wrapper: [] };

/**
 * Under root, `--uid` changes only a name. Root mounts what its private folders hold, and then really becomes
 * nobody, in a user namespace of its own so that processes are counted for each sandbox apart.
 */
const AS_NOBODY: Identity = {
  uid: NOBODY,
  owner: NOBODY,
  flags: "--userns-block-fd 4 --info-fd 5 --cap-add CAP_SETUID --cap-add CAP_SETGID".split(" "),
  wrapper: `setpriv --reuid ${NOBODY} --regid ${NOBODY} --clear-groups --inh-caps -all --pdeathsig KILL`.split(" "),
};

export async function openBubblewrap(): Promise<Sandbox> {
  const program = findProgram("bwrap");
  if (!program) throw new SandboxError("bwrap is not installed");
  const identity = isRoot() ? AS_NOBODY : AS_ONESELF;
  const root = await makeRootFolder(identity.uid);
  return { kind: "bubblewrap", owner: identity.owner, open: (plan) => openCell(program, identity, root, plan) };
}

async function openCell(
  program: string,
  identity: Identity,
  root: RootFolder,
  plan: SandboxPlan,
): Promise<SandboxInstance> {
  const { path, shown } = await toolchainsFor(plan.needs);
  const folders = makeCellFolders(plan);
  const mounts = mountsOf(plan, folders);
  const socket = plan.gatewaySocket;
  // Nothing is mounted inside a folder that commands can change, where a link could lead the mount astray.
  const placeOf = (at: string): string =>
    mounts.some((mount) => at.startsWith(`${mount.at}/`)) ? `/toolchains${at}` : at;
  const all = [
    ...mounts,
    ...shown.map((at) => ({ host: at, at: placeOf(at) })),
    ...(socket ? [{ host: socket, at: GATEWAY_SOCKET }] : []),
  ];
  const env = baseEnv(path.map(placeOf), HOME, "/tmp");
  // Given a locale, `setpriv` would spend time on loading it.
  const { LANG = "", ...early } = env;
  const steps = [
    "exec 3>&- 4>&- 5>&-",
    `export LANG=${quote(LANG)}`,
    ...(socket ? [bridgeStep(quote(placeOf(process.execPath)))] : []),
    processLimitStep(plan.limits.processes),
  ];
  const flags = [...ISOLATION.split(" "), "--json-status-fd", "3", ...identity.flags];
  return {
    env,
    home: folders.home,
    gatewayUrl: socket && GATEWAY_URL,
    pathOf: (mount) => mount.at,
    async run(command) {
      await admit(identity.owner, mounts, socket);
      const script = `${preamble(command, plan.limits, steps)}\n${asChild(command.script)}`;
      const argv = [...flags, ...mountFlags(root, all), "--", ...identity.wrapper, "/bin/sh", "-c", script];
      const launch = (stdio: Stdio): Launched => follow({ program, argv, env: early, stdio }, identity);
      return supervise({ ...folders, command, limits: plan.limits, launch });
    },
    close: (remove) => removeCellFolders(folders, remove),
  };
}

function mountFlags(root: RootFolder, mounts: Mount[]): string[] {
  const binds = mounts.flatMap(({ host, at, writable }) => {
    root.prepare(host, at);
    return [writable ? "--bind" : "--ro-bind", host, at];
  });
  return [...root.binds, "--proc", "/proc", "--dev", "/dev", ...binds, "--remount-ro", "/dev"];
}

/** Bubblewrap reports on descriptor 3. Under root it waits on 4, and insists on a 5 that nobody reads. */
interface Call {
  program: string;
  argv: string[];
  env: Record<string, string>;
  stdio: Stdio;
}

interface Waiting extends Started {
  proceed(): void;
}

/** Killing process 1, and not bubblewrap, leaves bubblewrap to wait for the rest. */
function follow(call: Call, { owner }: Identity): Launched {
  let first: number | undefined;
  let doomed = false;
  let over = false;
  const end = (): void => {
    doomed = true;
    if (first && !over) kill(first);
  };
  const start = call.stdio.includes("pipe") ? directly : throughPorter;
  const { proceed, exited, ...streams } = start(
    call,
    (report) => {
      if (first) return;
      first = Number(/"child-pid": (\d+)/.exec(report)?.[1]) || undefined;
      if (!first) return;
      if (doomed || (owner && !mapIds(first))) end();
      if (owner) proceed();
    },
    () => doomed,
  );
  const ended = exited.finally(() => {
    over = true;
  });
  return { ...streams, exited: ended, root: () => first, kill: end };
}

/** A shell gives one status for a command that was killed and for bubblewrap's own death. Only the first is reported. */
function throughPorter(
  { program, argv, env, stdio }: Call,
  hear: (report: string) => void,
  isDoomed: () => boolean,
): Waiting {
  const command = `${[program, ...argv].map(quote).join(" ")} 3>&1 4<&0 5>/dev/null ${redirections(stdio)}`;
  let reported = false;
  const { status, nudge } = sendPorter(command, env, (report) => {
    reported ||= report.includes('"exit-code"');
    hear(report);
  });
  const exited = status.then((code) => {
    if (code === undefined) throw new Error("the shell that started it was killed");
    if (code > 128 && !reported && !isDoomed()) throw new Error(`it got signal ${code - 128}`);
    return code;
  });
  return { exited, proceed: nudge };
}

/** A conversation needs streams that only this process can hand on. */
function directly({ program, argv, env, stdio }: Call, hear: (report: string) => void): Waiting {
  const child = spawn(program, argv, {
    env,
    cwd: "/",
    detached: true,
    stdio: sealed([...stdio, "pipe", "pipe", "pipe"]),
  });
  const [reports, gate, unread] = child.stdio.slice(3) as [Duplex, Duplex, Duplex];
  createInterface({ input: reports }).on("line", hear);
  gate.on("error", () => {});
  unread.resume();
  return { ...exitOf(child), proceed: () => void gate.end("go") };
}

/** Gives the sandbox every id that this process knows, each under its own number. */
function mapIds(pid: number): boolean {
  try {
    for (const map of ["uid_map", "gid_map"]) {
      const own = readFileSync(`/proc/self/${map}`, "latin1");
      writeFileSync(`/proc/${pid}/${map}`, own.replace(/^ *(\d+) +\d+/gm, "$1 $1"));
    }
    return true;
  } catch {
    return false;
  }
}
