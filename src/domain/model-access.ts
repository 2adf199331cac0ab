import { z } from "zod";
import { modelSchema } from "./agent.ts";

export const accessSchema = z.strictObject({
  models: z.array(modelSchema).default([]).describe("Models that a trial may call besides `model`."),
});

export const couplingSchema = z.strictObject({
  enabled: z.boolean().default(true).describe("Answer head's requests from base's recording while they are equal."),
  mask: z.array(z.string()).default([]).describe("Regular expressions for noise that is no difference."),
});

export type Access = z.infer<typeof accessSchema>;
export type Coupling = z.infer<typeof couplingSchema>;
