import { z } from "zod";

export const CACHED_TOKENS = ["included", "separate"] as const;

export const readingSchema = z.strictObject({
  score: z
    .array(z.string())
    .min(1)
    .optional()
    .describe("The scores to go by, in place of the tool's main one. The first of these that a trial has decides it."),
  threshold: z
    .number()
    .optional()
    .describe("The least score that passes, where the results do not say which trials passed. By default it is 1."),
  cachedTokens: z
    .enum(CACHED_TOKENS)
    .optional()
    .describe("Whether a Harbor job's input tokens include the cached ones, where its trials do not show it."),
});

/** What settles another tool's results where they can be read in more than one way. */
export type ReadingOptions = z.infer<typeof readingSchema>;
