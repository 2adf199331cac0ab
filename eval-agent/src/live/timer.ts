import { spawn } from "node:child_process";

/** The agent has usually exited long before ten minutes are up, so a process of its own does the measuring. */
export function startSurvivalProcess(stateDir: string, wait: boolean, onError: (error: Error) => void): void {
  const words = [process.argv[1] as string, "survival", "--state-dir", stateDir, ...(wait ? ["wait"] : [])];
  spawn(process.execPath, words, { detached: true, stdio: "ignore" }).on("error", onError).unref();
}
