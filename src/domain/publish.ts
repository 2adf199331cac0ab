import { z } from "zod";

const publishingSchema = z.strictObject({
  name: z.string().optional().describe('Default: the package\'s name on the default branch, plus "-eval".'),
  tag: z.string().default("dev"),
  forks: z.boolean().default(false).describe("Publish builds of PRs from forks too."),
});

export const publishSchema = z.union([z.literal(false), publishingSchema]).prefault({});

export interface Published {
  name: string;
  version: string;
  tag: string;
  registry: string;
}
