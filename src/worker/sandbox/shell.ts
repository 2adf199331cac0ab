/** The shell text that runs inside a sandbox, unprivileged, before and around a command. */
import { quote } from "../../util/shell.ts";
import type { SandboxCommand } from "./sandbox.ts";

/** Printed just before untrusted code first runs. A failure before it is the sandbox's; one after it never is. */
export const STARTED = "\u0001started\u0002";

export const GATEWAY_SOCKET = "/benchgate/gateway.sock";

/** Any port would do that an agent's own servers are unlikely to want. */
const GATEWAY_PORT = 28471;
export const GATEWAY_URL: string = `http://127.0.0.1:${GATEWAY_PORT}`;

/** Serves GATEWAY_URL from GATEWAY_SOCKET. It takes a name of its own, so that it survives an agent's `killall node`. */
const BRIDGE = `const net = require("node:net");
net.createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
  const far = net.connect({ path: "${GATEWAY_SOCKET}", allowHalfOpen: true });
  near.on("error", () => far.destroy()).pipe(far).on("error", () => near.destroy()).pipe(near);
}).listen({ port: ${GATEWAY_PORT}, host: "127.0.0.1" }, () => console.log("ready"));
process.title = "gateway";`;

/**
 * The command's variables are set here, and never on the programs that make the sandbox, because those are
 * still privileged and would obey LD_PRELOAD. There is no limit on address space: it breaks Node, Bun and
 * sanitizers, which reserve far more than they use.
 */
export function preamble({ cwd, env = {} }: SandboxCommand, diskMb: number): string {
  const variables = Object.entries(env).map(([name, value]) => quote(`${name}=${value}`));
  return [
    // The limit on a file's size is in blocks of 512 bytes.
    `umask 022; ulimit -c 0; ulimit -f ${diskMb * 2048} 2>/dev/null`,
    "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null",
    `printf %s ${quote(STARTED)} >&2`,
    `cd ${quote(cwd)} || exit`,
    ...(variables.length ? [`export ${variables.join(" ")}`] : []),
  ].join("\n");
}

/**
 * The script of a sandbox's process 1, which stays to collect orphans, and whose exit ends every other process.
 * Given the path of a Node as `bridgeNode`, it first starts the bridge to the gateway.
 */
export function initScript(command: SandboxCommand, diskMb: number, processes: number, bridgeNode?: string): string {
  // The bridge is kept off the command's output, which Node would make non-blocking for every writer.
  const startBridge = (node: string): string =>
    `{ ${quote(node)} -e ${quote(BRIDGE)} 2>/dev/null & } | read -r _ || { echo "Node could not serve the gateway" >&2; exit 1; }`;
  return [
    ...(bridgeNode ? [startBridge(bridgeNode)] : []),
    // Bash calls the limit on processes -u, and dash calls it -p.
    `{ ulimit -u ${processes} || ulimit -p ${processes}; } 2>/dev/null`,
    // A container engine relays the two streams apart, so output could overtake STARTED and be taken for the engine's.
    preamble(command, diskMb) + (command.keepReply || typeof command.stdin === "function" ? "" : "\nexec >&2"),
    `/bin/sh -c ${quote(command.script)}\nexit $?`,
  ].join("\n");
}
