/** The commands of one build, each in a cell of its own, with one log and one deadline between them. */
import { delimiter } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Limits } from "../../domain/policy/limits.ts";
import type { PackageSession } from "../proxy/proxy.ts";
import type { Mount, Ran, Sandbox, SandboxInstance } from "../sandbox/sandbox.ts";

const LOG_CHARACTERS = 32_000;

/** A compiler needs more room than the agent that it makes. A policy's limits can only raise these. */
const LEAST = { memoryMb: 8192, diskMb: 16_384, processes: 2048, outputMb: 64 };

/** The commit's own doing, with the reason already in the log. */
export class BuildFailed extends Error {}

export interface BuildStep {
  /** It starts in the first. */
  mounts: [Mount, ...Mount[]];
  script(pathOf: (mount: Mount) => string): string;
  /** Fills the cell's home folder. */
  prepare?(home: string): Promise<void>;
  /** Absent for a step with no way out. */
  session?: PackageSession;
  env?: Record<string, string>;
  /** Mounts with a `node_modules/.bin` that goes first on PATH. */
  tools?: Mount[];
}

export interface Steps extends Pick<Sandbox, "owner"> {
  run(step: BuildStep): Promise<void>;
  note(line: string): void;
  /** The end of what was printed. */
  log(): string;
}

export function createSteps(sandbox: Sandbox, given: Limits, signal: AbortSignal): Steps {
  const raised = Object.entries(LEAST).map(([key, least]) => [key, Math.max(least, given[key as keyof typeof LEAST])]);
  const limits: Limits = { ...given, ...Object.fromEntries(raised) };
  const deadline = performance.now() + limits.buildMinutes * 60_000;
  let log = "";
  const note = (line: string): void => {
    if (line.trim()) log = `${log}${stripVTControlCharacters(line).trimEnd()}\n`.slice(-LOG_CHARACTERS);
  };

  async function run({ mounts, script, prepare, session, env, tools = [] }: BuildStep): Promise<void> {
    const all = [...mounts, ...tools, ...(session ? [session.mount] : [])];
    const cell = await sandbox.open({ mounts: all, limits, gatewaySocket: session?.socket });
    try {
      await prepare?.(cell.home);
      const ran = await cell.run({
        script: script(cell.pathOf),
        cwd: cell.pathOf(mounts[0]),
        env: { ...session?.env(cell), ...env, PATH: pathWith(tools, cell) },
        timeoutS: Math.max(0.001, (deadline - performance.now()) / 1000),
        signal,
      });
      note(ran.output);
      if (ran.ending === "exited" && ran.exitCode === 0) return;
      note(failureOf(ran, limits));
      throw new BuildFailed();
    } finally {
      await cell.close();
    }
  }

  return { owner: sandbox.owner, run, note, log: () => log };
}

export function pathWith(tools: Mount[], cell: SandboxInstance): string {
  return [...tools.map((tool) => `${cell.pathOf(tool)}/node_modules/.bin`), cell.env.PATH].join(delimiter);
}

function failureOf({ ending, exitCode }: Ran, limits: Limits): string {
  const over = (limit: keyof Limits, what: string): string =>
    `The build was ended at its limit of ${limits[limit]} ${what}. The policy's limits.${limit} raises that.`;
  if (ending === "timeout") return over("buildMinutes", "minutes");
  if (ending === "memory") return over("memoryMb", "MB of memory");
  if (ending === "disk") return over("diskMb", "MB of disk");
  if (ending === "output") return over("outputMb", "MB of output");
  return `The build failed with exit code ${exitCode}.`;
}
