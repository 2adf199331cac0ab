import { z } from "zod";

/** The policy's keys that only the App reads. */
export const pullRulesShape = {
  mode: z.enum(["blocking", "advisory"]).default("blocking").describe("`advisory` reports and never blocks."),
};
