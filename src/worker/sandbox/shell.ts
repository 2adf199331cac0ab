/** The shell text that runs inside a sandbox, unprivileged, before and around a command. */
import type { Limits } from "../../domain/policy/limits.ts";
import { quote } from "../../util/shell.ts";
import type { SandboxCommand } from "./sandbox.ts";

/** Printed just before untrusted code first runs. A failure before it is the sandbox's; one after it never is. */
export const STARTED = "\u0001started\u0002";

export const GATEWAY_SOCKET = "/benchgate/gateway.sock";
const GATEWAY_PORT = 28471;
export const GATEWAY_URL: string = `http://127.0.0.1:${GATEWAY_PORT}`;

const BRIDGE = `const net = require("node:net");
net.createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
  const far = net.connect({ path: "${GATEWAY_SOCKET}", allowHalfOpen: true });
  near.on("error", () => far.destroy()).pipe(far).on("error", () => near.destroy()).pipe(near);
}).listen({ port: ${GATEWAY_PORT}, host: "127.0.0.1" }, () => console.log("ready"));
process.title = "gateway";`;

/**
 * Serves GATEWAY_URL from GATEWAY_SOCKET. Under a name of its own, it outlives an agent's `killall node`.
 * It is kept off the command's output, which Node would make non-blocking for every writer.
 */
export const bridgeStep = (node: string): string =>
  `{ ${node} -e ${quote(BRIDGE)} 2>/dev/null & } | read -r _ || { echo "Node could not serve the gateway" >&2; exit 1; }`;

/** Bash calls the limit on processes -u, and dash calls it -p. */
export const processLimitStep = (count: number): string => `{ ulimit -u ${count} || ulimit -p ${count}; } 2>/dev/null`;

/**
 * The command's variables are set here, and never on the programs that make the sandbox, because those are
 * still privileged and would obey LD_PRELOAD. There is no limit on address space: it breaks Node, Bun and
 * sanitizers, which reserve far more than they use.
 */
export function preamble({ cwd, env = {} }: SandboxCommand, limits: Limits, steps: string[]): string {
  const variables = Object.entries(env).map(([name, value]) => quote(`${name}=${value}`));
  return [
    ...steps,
    `umask 022; ulimit -c 0; ulimit -f ${limits.diskMb * 2048} 2>/dev/null`,
    "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null",
    `printf %s ${quote(STARTED)} >&2`,
    `cd ${quote(cwd)} || exit`,
    ...(variables.length ? [`export ${variables.join(" ")}`] : []),
  ].join("\n");
}

/** For a shell that is process 1, which stays to collect orphans, and whose exit ends every other process. */
export const asChild = (script: string): string => `/bin/sh -c ${quote(script)}\nexit $?`;
