import { z } from "zod";

/** What one trial may use. Running out of any of these is the agent's doing. */
export const limitsSchema = z.strictObject({
  tokens: z.int().positive().default(5_000_000).describe("Tokens for one trial."),
  usd: z.number().positive().default(5).describe("Dollars for one trial."),
  memoryMb: z.int().min(64).default(2048),
  processes: z.int().min(16).default(512),
  diskMb: z.int().min(1).default(2048),
  outputMb: z.number().positive().default(16).describe("What the agent may print."),
  startSeconds: z.number().positive().default(120).describe("Seconds until an agent with a model must first call it."),
  buildMinutes: z.number().positive().default(20).describe("Minutes for a build or a task's set-up."),
});

export type Limits = z.infer<typeof limitsSchema>;
