/** `benchgate scorecard` on a million turns, and its statistics on simulated experiments. Needs `npm run build`. */
import { appendFileSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { coversTruth, eventLines, NO_EFFECTS, PLANTED, rateOf, simulatedUsers } from "./live-simulation.ts";
import { holdTo } from "./targets.ts";

const TURNS = 1_000_000;
const SEEDS = 1000;
const PEAK_MEMORY = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

async function speed(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "benchgate-scorecard-"));
  const file = join(folder, "events.jsonl");
  try {
    for (let turns = 0, batch = 0; turns < TURNS; batch++) {
      const variant = ["control", "economical", "anchored"][batch % 3] as string;
      const users = simulatedUsers(100, variant === "anchored" ? PLANTED : NO_EFFECTS, batch);
      appendFileSync(file, users.flatMap((user, at) => eventLines(user, variant, `user-${batch}-${at}`)).join(""));
      for (const { tokens } of users) turns += tokens.length;
    }
    const cli = join(import.meta.dirname, "../dist/cli/main.js");
    const { stdout, stderr, durationMs } = await execa(process.execPath, [
      "--import",
      PEAK_MEMORY,
      cli,
      "scorecard",
      file,
    ]);
    console.log(`${stdout}\n\nThe simulated file has ${Math.round(statSync(file).size / 1e6)} MB.`);
    holdTo("a million turns", durationMs / 1000, { atMost: 20 }, " s");
    holdTo("peak memory", Number(stderr) / 1024, { atMost: 1000 }, " MB");
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function holdNear(name: string, rates: Map<string, number>, low: number, high: number): void {
  const percents = [...rates.values()].map((rate) => 100 * rate);
  console.log(
    `\n${name}: ${[...rates.keys()].map((metric, at) => `${metric} ${percents[at]?.toFixed(1)}%`).join(", ")}`,
  );
  const mean = percents.reduce((sum, rate) => sum + rate) / percents.length;
  holdTo("  mean over metrics", mean, { atLeast: low }, "%");
  holdTo("  mean over metrics", mean, { atMost: high }, "%");
}

function statistics(): void {
  const found = rateOf(40, 5000, PLANTED, ({ mark }) => mark?.favourable === true);
  for (const metric of ["first-edit-p95", "tool-calls-mean"]) {
    holdTo(`${metric} found, 5,000 users a side`, 100 * (found.get(metric) ?? 0), { atLeast: 90 }, "%");
  }
  const covers = coversTruth(PLANTED);
  for (const users of [30, 300]) {
    holdNear(
      `Intervals that cover the truth, ${users} users a side`,
      rateOf(SEEDS, users, PLANTED, covers),
      93.5,
      96.5,
    );
    holdNear(
      `p < 0.05 with nothing planted, ${users} users a side`,
      rateOf(SEEDS, users, NO_EFFECTS, ({ mark }) => mark !== undefined),
      3.5,
      6.5,
    );
  }
}

if (!process.argv.includes("statistics")) await speed();
if (!process.argv.includes("speed")) statistics();
