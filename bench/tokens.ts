/**
 * What each of eval-agent's efficiency measures saves, alone and together. All of it is simulated: the model is a
 * script, the provider is a fake that bills as the real ones document, and time comes from the formula below.
 *
 *   --tasks N   N of the suite's tasks for the pass rates: all by default, 0 for none
 *   --targets   only what the targets are about: 200 tools, all off and all on
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { calcPrice } from "@pydantic/genai-prices";
import type { ModelExchange } from "../demo/model/provider/backend.ts";
import { startProvider } from "../demo/model/provider/provider.ts";
import { closeSession, openSession, prompt } from "../eval-agent/src/session.ts";
import { choicesFrom, withDefaults } from "../eval-agent/src/settings.ts";
import { describeExit } from "../eval-agent/src/turn.ts";
import { sumOf } from "../src/stats/numbers.ts";
import { holdTo } from "./targets.ts";
import { realTools, writeCatalogue } from "./tokens-catalogue.ts";
import { passRates } from "./tokens-suite.ts";
import { loadWorkload, PAUSE_MINUTES, type TokenWorkload } from "./tokens-workload.ts";

const { values: given } = parseArgs({
  options: { tasks: { type: "string", default: "1000" }, targets: { type: "boolean" } },
});

const SWITCHES = ["cache", "extended-cache", "tool-search", "websocket", "subagents", "truncate"];
const ALONE = Object.fromEntries(SWITCHES.map((name) => [name, name === "extended-cache" ? ["cache", name] : [name]]));
const SETTINGS: Record<string, string[]> = { "all off": [], ...(!given.targets && ALONE), "all on": SWITCHES };
/** The suite is run on the first, since only it has every measure. */
const MODELS = ["gpt-5.5", "claude-opus-4-7"];
const SIZES = given.targets ? [200] : [25, 200];

const switchesOf = (setting: string): Record<string, string> =>
  Object.fromEntries(SWITCHES.map((name) => [name, SETTINGS[setting]?.includes(name) ? "on" : "off"]));

/** An assumed 300 ms to start, a 10 Mbit/s uplink, and 20,000 uncached or 200,000 cached tokens read a second. */
function firstTokenMs({ bytes, answer: { usage } }: ModelExchange): number {
  return 300 + bytes / 1250 + (usage.input - usage.cacheRead) / 20 + usage.cacheRead / 200;
}

function usdOf({ conversation: { model }, answer: { usage } }: ModelExchange): number {
  const price = calcPrice({ input_tokens: 1000, output_tokens: 1000 }, model);
  if (!price) throw new Error(`No price is known for ${model}.`);
  return (usage.billedInput * price.input_price + usage.output * price.output_price) / 1000;
}

async function run(root: string, workload: TokenWorkload, options: Record<string, string>): Promise<ModelExchange[]> {
  const exchanges: ModelExchange[] = [];
  const provider = await startProvider({
    script: workload.script,
    apiKey: "scripted",
    onAnswer: (one) => exchanges.push(one),
  });
  Object.assign(process.env, {
    OPENAI_BASE_URL: `${provider.url}/v1`,
    OPENAI_API_KEY: "scripted",
    ANTHROPIC_BASE_URL: provider.url,
    ANTHROPIC_API_KEY: "scripted",
  });
  const workspace = mkdtempSync(join(root, "workspace-"));
  workload.copyTo(workspace);
  // A summary would hide what the measures save, so the limit is put out of reach.
  const settings = withDefaults({
    ...choicesFrom(options),
    sandboxed: true,
    stateDir: join(root, "state"),
    contextTokens: 1_000_000,
  });
  const session = await openSession(workspace, settings, { mayPause: true });
  const realNow = Date.now;
  for (const [turn, text] of workload.prompts.entries()) {
    const [pauseMs, before] = [60_000 * (PAUSE_MINUTES[turn] ?? 0), Date.now];
    provider.advance(pauseMs);
    Date.now = () => before() + pauseMs;
    const exit = await prompt(session, text, {
      signal: new AbortController().signal,
      emit() {},
      confirm: async () => false,
    });
    if (exit.name !== "done") throw new Error(describeExit(exit));
  }
  Date.now = realNow;
  await closeSession(session);
  await provider.close();
  return exchanges;
}

/** The tokens that each conversation, a subagent's too, gained after its first request. No cache can hold them. */
function newTokens(exchanges: ModelExchange[]): number {
  const latest = new Map<string | undefined, number>();
  return sumOf(exchanges, ({ conversation, answer: { usage } }) => {
    const opening = conversation.messages.find(({ role }) => role === "user")?.text;
    const gained = usage.input - (latest.get(opening) ?? usage.input);
    latest.set(opening, usage.input);
    return gained;
  });
}

function figuresOf(exchanges: ModelExchange[], model: string): Record<string, number> {
  const input = (some: ModelExchange[]): number => sumOf(some, ({ answer }) => answer.usage.input);
  const hits = (some: ModelExchange[]): number =>
    Number(((100 * sumOf(some, ({ answer }) => answer.usage.cacheRead)) / input(some)).toFixed(1));
  return {
    requests: exchanges.length,
    "input tokens": input(exchanges),
    "first request": input(exchanges.slice(0, 1)),
    "hits %": hits(exchanges),
    "main model's hits %": hits(exchanges.filter(({ conversation }) => conversation.model === model)),
    "new text %": Number(((100 * newTokens(exchanges)) / input(exchanges)).toFixed(1)),
    "billed $": Number(sumOf(exchanges, usdOf).toFixed(3)),
    "kB sent": Math.round(sumOf(exchanges, ({ bytes }) => bytes) / 1000),
    "first token ms": Math.round(sumOf(exchanges, firstTokenMs) / exchanges.length),
  };
}

async function measureWorkload(root: string, catalogues: string): Promise<void> {
  const workload = await loadWorkload();
  for (const model of MODELS) {
    for (const size of SIZES) {
      const table: Record<string, Record<string, number>> = {};
      for (const setting of Object.keys(SETTINGS).filter((name) => name !== "websocket" || model.startsWith("gpt"))) {
        const options = { model, extensions: join(catalogues, `${size}`), ...switchesOf(setting) };
        table[setting] = figuresOf(await run(root, workload, options), model);
      }
      console.log(`\nSimulated: ${model}, ${size} tools from MCP servers, ${workload.prompts.length} turns`);
      console.table(table);
      if (size !== 200) continue;
      const figure = (setting: string, name: string): number => table[setting]?.[name] ?? Number.NaN;
      holdTo(
        "fewer input tokens than with all off",
        100 * (1 - figure("all on", "input tokens") / figure("all off", "input tokens")),
        { atLeast: 56 },
        "%",
      );
      holdTo("cache hits of the main model", figure("all on", "main model's hits %"), { atLeast: 94 }, "%");
      holdTo("cache hits, subagents included", figure("all on", "hits %"), { atLeast: 94 }, "%");
      holdTo("tokens in the first request", figure("all on", "first request"), { atMost: 2500 });
    }
  }
}

async function measureSuite(root: string, catalogues: string, tasks: number): Promise<void> {
  const runs = SIZES.flatMap((size) =>
    Object.keys(SETTINGS).map((setting): [string, string] => {
      const flags = Object.entries(switchesOf(setting)).map(([name, value]) => `--${name} ${value}`);
      return [`${size} tools, ${setting}`, `${flags.join(" ")} --extensions "$BENCHGATE_AGENT_DIR/catalogues/${size}"`];
    }),
  );
  console.log(`\nSimulated: the suite on ${MODELS[0]}`);
  const rates = await passRates(root, catalogues, new Map(runs), tasks);
  for (const [label, rate] of rates) holdTo(`pass rate, ${label}`, 100 * rate, { atLeast: 100 }, "%");
}

const root = mkdtempSync(join(tmpdir(), "benchgate-tokens-"));
try {
  const catalogues = join(root, "catalogues");
  const tools = await realTools(root);
  for (const size of SIZES) writeCatalogue(join(catalogues, `${size}`), tools, size);
  await measureWorkload(root, catalogues);
  if (Number(given.tasks) > 0) await measureSuite(root, catalogues, Number(given.tasks));
} finally {
  rmSync(root, { recursive: true, force: true });
}
