import { z } from "zod";
import type { Digest } from "./digest.ts";
import { repositoryPathSchema } from "./paths.ts";

const assertionSchema = z.strictObject({
  file: repositoryPathSchema,
  exists: z.boolean().optional(),
  contains: z.string().optional(),
  lacks: z.string().optional(),
  matches: z.string().optional(),
});

export const taskSchema = z.strictObject({
  prompt: z.string().min(1).optional(),
  prompts: z.array(z.string().min(1)).min(1).optional(),
  category: z.string().optional(),
  needs: z.array(z.string()).default([]),
  setup: z.string().optional(),
  verify: z.string().optional(),
  assertions: z.array(assertionSchema).optional(),
  threshold: z.number().optional(),
  rubric: z.string().optional(),
  timeout: z.number().positive().default(600),
});

/** A `task.yml`, with `prompt` and `prompts` made one list of turns. */
export type TaskSpec = Omit<z.infer<typeof taskSchema>, "prompt" | "prompts"> & { prompts: string[] };

export interface Task {
  name: string;
  /** Names the blob that holds the task's whole folder as a tar. */
  digest: Digest;
  spec: TaskSpec;
}
