import { z } from "zod";
import { repositoryPathSchema } from "./paths.ts";

export const environmentSchema = z.record(
  z.string().regex(/^[A-Za-z_]\w*$/, "name a variable with letters, digits and underscores"),
  z.union([z.string(), z.number(), z.boolean()]).pipe(z.coerce.string<string | number | boolean>()),
);

export const modelSchema = z
  .string()
  .regex(/^[\w-]+\/\S+$/, "write it as provider/model, such as openai/gpt-5.5")
  .describe("provider/model");

export const agentSchema = z.strictObject({
  path: repositoryPathSchema.default(".").describe("The folder that is packed, after the build."),
  build: z.string().optional().describe("Run at the repository's root. Default: what the lockfile and scripts imply."),
  run: z.string().min(1).describe("The shell command that starts the agent in a task's workspace."),
  protocol: z.enum(["command", "acp"]).default("command").describe("How the agent is given its prompts."),
  env: environmentSchema.default({}).describe("Plain values, never secrets."),
  files: z
    .record(repositoryPathSchema, z.string())
    .default({})
    .describe("Written under HOME, with variables expanded."),
  lfs: z.boolean().default(false).describe("Fetch Git LFS files for the build."),
  submodules: z.boolean().default(false).describe("Fetch submodules for the build."),
});

export type Agent = z.infer<typeof agentSchema>;

/** What a side brings to an assessment. */
export interface Subject {
  agent: Agent;
  model?: string;
}
