/** No sandbox, for one's own code. Commands still get an allowlisted environment and are held to the limits. */
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { delimiter } from "node:path";
import { quote } from "../../util/shell.ts";
import { baseEnv, makeCellFolders, removeCellFolders } from "./cell.ts";
import { heirsOf, kill } from "./process/processes.ts";
import { startSession } from "./process/starter.ts";
import { type Launched, type Stdio, supervise } from "./process/supervise.ts";
import { toolchainsFor } from "./programs.ts";
import type { Sandbox, SandboxInstance, SandboxPlan } from "./sandbox.ts";
import { preamble } from "./shell.ts";

export function openNone(): Sandbox {
  const running = new Set<() => void>();
  process.once("exit", () => {
    for (const end of running) end();
  });
  return { kind: "none", open: (plan) => openCell(plan, running) };
}

async function openCell(plan: SandboxPlan, running: Set<() => void>): Promise<SandboxInstance> {
  const { path } = await toolchainsFor(plan.needs);
  const folders = makeCellFolders(plan);
  const bridge = plan.gatewaySocket ? await openBridge(plan.gatewaySocket) : undefined;
  const env = baseEnv(
    [...new Set([...path, ...(process.env.PATH?.split(delimiter) ?? [])])],
    folders.home,
    folders.tmp,
  );
  return {
    env,
    home: folders.home,
    gatewayUrl: bridge?.url,
    pathOf: (mount) => mount.host,
    run(command) {
      const script = `${preamble(command, plan.limits, [])}\neval ${quote(command.script)}`;
      const launch = (stdio: Stdio): Launched =>
        start(script, { ...env, BENCHGATE_CELL: folders.home }, stdio, running);
      return supervise({ ...folders, command, limits: plan.limits, launch });
    },
    close(remove) {
      bridge?.close();
      return removeCellFolders(folders, remove);
    },
  };
}

/** A process that leaves the group is still known by the variable that it inherited. */
function start(script: string, env: Record<string, string>, stdio: Stdio, running: Set<() => void>): Launched {
  const session = startSession(script, env, stdio);
  let leader: number | undefined;
  let doomed = false;
  const end = (): void => {
    doomed = true;
    if (!leader || !running.delete(end)) return;
    kill(-leader);
    for (const pid of heirsOf(leader, `BENCHGATE_CELL=${env.BENCHGATE_CELL}`)) kill(pid);
  };
  void session.pid.then((pid) => {
    leader = pid;
    if (pid) running.add(end);
    if (doomed) end();
  });
  return { ...session, root: () => leader, kill: end, sweep: end };
}

async function openBridge(path: string): Promise<{ url: string; close(): void }> {
  const open = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    const far = connect({ path, allowHalfOpen: true });
    for (const [from, to] of [[near, far] as const, [far, near] as const]) {
      open.add(from);
      from.on("error", () => to.destroy()).on("close", () => open.delete(from));
      from.pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      for (const socket of open) socket.destroy();
    },
  };
}
