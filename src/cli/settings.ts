/** The operator's settings that several commands share. Each part reads those that are its own. */
import envPaths from "env-paths";
import picomatch from "picomatch";
import { z } from "zod";
import type { OperatorCaps } from "../jobs/launcher.ts";
import { parseEnvironment } from "../util/environment.ts";
import { InputError } from "../util/errors.ts";

const dollars = z.coerce.number("give a number of dollars, such as 250").min(0);
const count = z.coerce.number("give a whole number of 1 or more").int().min(1);

const settingsSchema = z.object({
  BENCHGATE_DATA_DIR: z.string().default(envPaths("benchgate", { suffix: "" }).data),
  BENCHGATE_CONCURRENCY: count.default(4),
  BENCHGATE_SANDBOX: z.enum(["bubblewrap", "container"], "use bubblewrap or container").optional(),
  BENCHGATE_ALLOWED_MODELS: z.string().optional(),
  BENCHGATE_MAX_USD_PER_PR: dollars.default(300),
  BENCHGATE_MAX_USD_PER_REPOSITORY_DAY: dollars.default(500),
  BENCHGATE_MAX_USD_PER_DAY: dollars.default(1000),
  BENCHGATE_RETENTION_DAYS: count.default(60),
  BENCHGATE_DRAIN_SECONDS: z.coerce.number("give a number of seconds").min(0).default(900),
  BENCHGATE_SERVER_URL: z.url({ protocol: /^https?$/, error: "give an http:// or https:// URL" }).optional(),
  BENCHGATE_WORKER_TOKEN: z
    .string()
    .min(16, "use at least 16 characters, such as from `openssl rand -hex 32`")
    .optional(),
  REDIS_URL: z.url({ protocol: /^rediss?$/, error: "give a redis:// or rediss:// URL" }).optional(),
});

export type Settings = z.infer<typeof settingsSchema>;
type TextSetting = "REDIS_URL" | "BENCHGATE_SERVER_URL" | "BENCHGATE_WORKER_TOKEN";

export function settingsFrom(env: NodeJS.ProcessEnv): Settings {
  return parseEnvironment(settingsSchema, env);
}

export function required(settings: Settings, name: TextSetting, why: string): string {
  const value = settings[name];
  if (value === undefined) throw new InputError(`Set ${name}: ${why}.`);
  return value;
}

export function allowsModelOf({ BENCHGATE_ALLOWED_MODELS: list }: Settings): (model: string) => boolean {
  const matches = list === undefined ? undefined : picomatch(list.split(/[\s,]+/).filter(Boolean), { bash: true });
  return (model) => matches?.(model) ?? true;
}

export function capsOf(settings: Settings): OperatorCaps {
  return {
    pull: settings.BENCHGATE_MAX_USD_PER_PR,
    repository: settings.BENCHGATE_MAX_USD_PER_REPOSITORY_DAY,
    day: settings.BENCHGATE_MAX_USD_PER_DAY,
  };
}
