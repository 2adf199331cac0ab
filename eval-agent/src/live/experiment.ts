import { randomUUID } from "node:crypto";
import { join, resolve } from "node:path";
import * as z from "zod";
import { readJson } from "../customise/config-file.ts";
import { digestOf } from "../digest.ts";
import { UsageError } from "../errors.ts";
import { type AgentSettings, type Assignment, type ChosenSettings, choicesFrom, withDefaults } from "../settings.ts";
import { writeState } from "../state.ts";
import { readIfPresent } from "../workspace/files.ts";

/** A variant may change how the agent works, but not what it is allowed to do or where data goes. */
const VARIANT_OPTIONS = [
  "model",
  "subagent-model",
  "protocol",
  "effort",
  "prompt-variant",
  "max-tool-calls",
  "context-tokens",
  "disable-tools",
  "cache",
  "extended-cache",
  "tool-search",
  "websocket",
  "subagents",
  "truncate",
] as const;

const experimentSchema = z.strictObject({
  name: z.string().min(1),
  variants: z
    .array(
      z.strictObject({
        name: z.string().min(1),
        share: z.number().positive(),
        options: z.partialRecord(z.enum(VARIANT_OPTIONS), z.unknown()).default({}),
      }),
    )
    .min(2)
    .refine(
      // The margin lets thirds add up to 100 despite rounding.
      (variants) => variants.reduce((sum, { share }) => sum + share, 0) < 100.001,
      "the shares add up to over 100",
    )
    .refine((variants) => new Set(variants.map(({ name }) => name)).size === variants.length, "two have the same name"),
});

export type ExperimentFile = z.infer<typeof experimentSchema>;

/**
 * The same user always gets the same variant of an experiment, and unrelated ones in different experiments. One draw
 * decides who is in and another which variant, so that raising all shares in proportion moves nobody who was in.
 */
export function assign({ name: experiment, variants }: ExperimentFile, user: string): Assignment | undefined {
  const draw = (purpose: string): number =>
    Number.parseInt(digestOf(purpose, experiment, user).slice(0, 12), 16) / 16 ** 12;
  const total = variants.reduce((sum, { share }) => sum + share, 0);
  if (100 * draw("in") >= total) return undefined;
  let point = total * draw("variant");
  const variant = variants.find(({ share }) => {
    point -= share;
    return point < 0;
  });
  if (!variant) return undefined;
  const hashedUser = digestOf("user", experiment, user).slice(0, 16);
  return { experiment, variant: variant.name, share: variant.share, user: hashedUser };
}

/** The variant's options win over the user's own, or the events would not describe the variant that they name. */
export function withVariant(choices: ChosenSettings): AgentSettings {
  if (!choices.experiment) throw new UsageError("--events needs --experiment, which says whose events they are.");
  const settings = withDefaults({ ...choices, events: choices.events && resolve(choices.events) });
  const experiment = readJson(process.cwd(), resolve(choices.experiment), experimentSchema);
  const options = new Map(
    experiment.variants.map(({ name, options }) => [
      name,
      choicesFrom(options, `${choices.experiment}: variant ${name}: `),
    ]),
  );
  const assignment = assign(experiment, choices.user ?? localUser(settings.stateDir));
  return assignment ? { ...settings, ...options.get(assignment.variant), assignment } : settings;
}

function localUser(stateDir: string): string {
  const file = join(stateDir, "user");
  if (!readIfPresent(file)) writeState(file, randomUUID());
  return (readIfPresent(file) as string).trim();
}
