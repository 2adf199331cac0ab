import { lstatSync } from "node:fs";
import type { Task } from "../../../domain/task.ts";
import type { Mount } from "../../sandbox/sandbox.ts";
import { FaultError } from "../fault.ts";

/** A folder of the task, unpacked at `folder`, that stands in for an agent. */
export function overlayMount(task: Task, folder: string, overlay: string): Mount {
  const host = `${folder}/${overlay}`;
  if (lstatSync(host, { throwIfNoEntry: false })?.isDirectory()) return { host, at: "/solution" };
  throw new FaultError("setup", `${task.name} has no folder ${overlay}/.`);
}

/** Runs a script, which may have been committed without its executable bit. */
export function scriptCall(path: string): string {
  return `if [ -x ${path} ]; then ${path}; else "$(command -v bash || echo sh)" ${path}; fi`;
}
