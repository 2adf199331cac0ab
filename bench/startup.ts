/** Times start to first request for eval-agent and pi, alternating, on Node 22. Needs `npm run build` and Linux. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { WebSocketServer } from "ws";
import { installed } from "./outside.ts";
import { holdTo, percentile } from "./targets.ts";

const RUNS = 11;
const MODELS = ["gpt-5.5", "claude-opus-5", "gemini-3.5-flash", "openai/scripted"];

const modules = await installed("@earendil-works/pi-coding-agent@1.11.0", `node-linux-${process.arch}@22`);
const node = join(modules, `node-linux-${process.arch}/bin/node`);
const home = mkdtempSync(join(tmpdir(), "benchgate-startup-"));
const workspace = join(home, "workspace");

const server = createServer((request) => request.resume().on("end", () => server.emit("asked")));
new WebSocketServer({ server }).on("connection", (socket) =>
  socket.on("error", () => {}).on("message", () => server.emit("asked")),
);
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

mkdirSync(workspace);
mkdirSync(join(home, ".pi/agent"), { recursive: true });
writeFileSync(join(home, ".pi/agent/models.json"), JSON.stringify({ providers: { openai: { baseUrl: `${url}/v1` } } }));
const env = {
  HOME: home,
  PATH: `${dirname(node)}:${process.env.PATH}`,
  ...{ OPENAI_BASE_URL: `${url}/v1`, ANTHROPIC_BASE_URL: url, GOOGLE_GEMINI_BASE_URL: url },
  ...{ OPENAI_API_KEY: "none", ANTHROPIC_API_KEY: "none", GEMINI_API_KEY: "none" },
};

async function firstRequestMs(words: string[]): Promise<number> {
  const start = performance.now();
  const child = spawn(node, [...words, "Say hello."], { cwd: workspace, env, stdio: ["ignore", "ignore", "inherit"] });
  const ended = once(child, "exit");
  const asked = await Promise.race([once(server, "asked").then(() => true), ended.then(() => false)]);
  const elapsed = performance.now() - start;
  child.kill("SIGKILL");
  await ended;
  if (!asked) throw new Error(`${words.join(" ")} made no request.`);
  return elapsed;
}

const ours = join(import.meta.dirname, "../eval-agent/dist/cli.js");
const commands = [
  [join(modules, ".bin/pi"), "--print", "--offline", "--no-session", "--provider", "openai", "--model", "gpt-5.5"],
  ...MODELS.map((model) => [ours, "run", "--model", model]),
];
try {
  const times = commands.map((): number[] => []);
  for (let run = 0; run < RUNS; run++)
    for (const [at, words] of commands.entries()) times[at]?.push(await firstRequestMs(words));
  const [pi = Number.NaN, ...medians] = times.map((some) => percentile(some, 0.5));
  console.log(`pi with gpt-5.5: ${pi.toFixed(0)} ms (median of ${RUNS})`);
  for (const [at, ms] of medians.entries())
    holdTo(`eval-agent with ${MODELS[at]}, ${ms.toFixed(0)} ms, over pi's time`, ms / pi, { atMost: 0.5 }, "x");
} finally {
  server.close().closeAllConnections();
  rmSync(home, { recursive: true });
}
