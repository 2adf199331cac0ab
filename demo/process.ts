import { fileURLToPath } from "node:url";
import { execa } from "execa";

export const CLI: string = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));

export interface Daemon {
  pid?: number;
  /** All that it has printed. */
  output(): string;
  /** Resolves once it has printed `text`, and rejects if it ends first. */
  printed(text: string): Promise<void>;
  /** Its exit code, once it has ended. */
  stop(signal?: NodeJS.Signals): Promise<number | undefined>;
}

/** The caller's environment, less every setting of Benchgate's or a provider's, so that no real service is reached. */
export function cleanEnvironment(): NodeJS.ProcessEnv {
  const ours =
    /^(BENCHGATE|REDIS|GITHUB|OPENAI|ANTHROPIC|GEMINI|GOOGLE|AZURE|OPENROUTER|WEBHOOK|PRIVATE_KEY|APP_ID|HOST$|PORT$)/;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !ours.test(name)));
}

/** Starts the built `benchgate` as a process of its own. `wrapper` is a command to run it under. */
export function startDaemon(args: string[], env: NodeJS.ProcessEnv, wrapper: string[] = []): Daemon {
  const [program = process.execPath, ...rest] = [...wrapper, process.execPath, CLI, ...args];
  const child = execa(program, rest, {
    env: { ...cleanEnvironment(), ...env },
    extendEnv: false,
    all: true,
    buffer: false,
    reject: false,
    forceKillAfterDelay: false,
  });
  let output = "";
  child.all.on("data", (chunk) => {
    output += chunk;
  });
  return {
    pid: child.pid,
    output: () => output,
    printed: (text) =>
      new Promise((resolve, reject) => {
        const look = (): void => (output.includes(text) ? resolve() : void child.all.once("data", look));
        look();
        void child.then(() => reject(new Error(`benchgate ${args[0]} ended:\n${output}`)));
      }),
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      return (await child).exitCode;
    },
  };
}
