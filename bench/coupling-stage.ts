/**
 * Trials through the real gateway and the scripted model. All the chance in one is drawn before it starts, so a trial
 * with the same draws as an earlier one is not played again. That lets a benchmark average a million of them.
 */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadPlays, type Play } from "../demo/model/player/plays.ts";
import { suiteScript } from "../demo/model/player/script.ts";
import { startProvider } from "../demo/model/provider/provider.ts";
import { writeFiles } from "../demo/repository.ts";
import { limitsSchema } from "../src/domain/limits.ts";
import type { TrialResult } from "../src/domain/trial.ts";
import { createGateway } from "../src/worker/gateway/gateway.ts";
import { gatewaySettingsFrom } from "../src/worker/gateway/settings.ts";
import { type Attempt, type MadeTask, runAgent } from "./coupling-agent.ts";

const MODEL = "openai/gpt-5.5";
const CACHE_LIFE_MS = 2 * 86_400_000;

export interface Draws extends Attempt {
  task: number;
  /** The model takes the wrong way, if it is live where the ways part. */
  errs: boolean;
}

export interface Played {
  id: number;
  result: TrialResult;
  recording: Uint8Array;
}

export interface Stage {
  /** One at a time. */
  play(draws: Draws, replay?: { of: Played; calls?: number }): Promise<Played>;
  close(): Promise<void>;
}

async function playsOf(tasks: MadeTask[]): Promise<Play[]> {
  const suite = mkdtempSync(join(tmpdir(), "benchgate-coupling-"));
  for (const [number, { prompt, addsFile: _, ...folders }] of tasks.entries()) {
    const dir = join(suite, `task-${number}`);
    writeFiles(dir, { "task.yml": JSON.stringify({ prompt, verify: "true" }) });
    for (const [folder, files] of Object.entries(folders)) writeFiles(join(dir, folder), files);
  }
  return loadPlays(suite).finally(() => rmSync(suite, { recursive: true }));
}

export async function openStage(tasks: MadeTask[]): Promise<Stage> {
  const plays = await playsOf(tasks);
  let script = suiteScript(plays, 0, 0);
  const provider = await startProvider({ script: (conversation) => script(conversation), apiKey: "scripted" });
  const gateway = createGateway(
    gatewaySettingsFrom({ OPENAI_BASE_URL: `${provider.url}/v1`, OPENAI_API_KEY: "scripted" }),
  );
  const limits = limitsSchema.parse({});
  const terms = { model: MODEL, access: { models: [] }, limits, allowanceUsd: limits.usd, mask: [] };
  const served = (): number => provider.totals().input + provider.totals().output;
  const known = new Map<string, Played>();

  const playAnew: Stage["play"] = async (draws, replay) => {
    script = suiteScript(plays, 0, Number(draws.errs));
    // No trial is cheaper for coming after another.
    provider.advance(CACHE_LIFE_MS);
    const before = served();
    const session = await gateway.open({
      ...terms,
      replay: replay && { recording: replay.of.recording, calls: replay.calls },
    });
    const passed = await runAgent(session.url ?? "", MODEL, draws, tasks[draws.task] as MadeTask);
    const { recording, measures, paid, replayed, fault, refusals } = await session.close();
    assert(recording && !fault && refusals.length === 0, fault?.message ?? refusals[0]);
    assert.equal(paid.tokens, served() - before, "The gateway's count is not the model's");
    return { id: known.size, recording, result: { outcome: passed ? "passed" : "failed", measures, paid, replayed } };
  };

  return {
    async play(draws, replay) {
      const key = [...Object.values(draws), replay?.of.id, replay?.calls].join();
      const played = known.get(key) ?? (await playAnew(draws, replay));
      known.set(key, played);
      return played;
    },
    async close() {
      await gateway.close();
      await provider.close();
    },
  };
}
