/** Starts a shell in a session of its own. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { quote } from "../../../util/shell.ts";
import { findProgram } from "../programs.ts";
import { redirections, sendPorter } from "./porter.ts";
import type { Started, Stdio } from "./supervise.ts";

interface Session extends Started {
  /** Of the session's leader. Absent if it never started. */
  pid: Promise<number | undefined>;
}

let setsid: string | false | undefined;

export function startSession(script: string, env: Record<string, string>, stdio: Stdio): Session {
  setsid ??= (process.platform === "linux" && findProgram("setsid")) || false;
  if (setsid && !stdio.includes("pipe")) return throughPorter(setsid, script, env, stdio);
  const child = spawn("/bin/sh", ["-c", script], { env, stdio, detached: true });
  const exited = once(child, "exit").then(
    ([code, signal]) => code ?? 128 + constants.signals[signal as NodeJS.Signals],
  );
  return { exited, stdin: child.stdin, stdout: child.stdout, pid: Promise.resolve(child.pid) };
}

function throughPorter(setsid: string, script: string, env: Record<string, string>, stdio: Stdio): Session {
  // Given a locale, `setsid` would spend much of its time on loading it.
  const { LANG, ...early } = env;
  const announced = `echo $$; exec ${redirections(stdio)}\n${LANG ? `export LANG=${quote(LANG)}` : ""}\n${script}`;
  let announce: (pid?: number) => void;
  const pid = new Promise<number | undefined>((resolve) => {
    announce = resolve;
  });
  const { status } = sendPorter(`${quote(setsid)} /bin/sh -c ${quote(announced)}`, early, (line) =>
    announce(Number(line)),
  );
  // A command that kills its parent has ended itself.
  return { pid, exited: status.then((code) => code ?? 137).finally(() => announce()) };
}
