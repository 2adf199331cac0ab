import type { z } from "zod";
import { InputError } from "./errors.ts";

/** Throws an InputError that names each variable which is missing or wrong. An empty variable counts as unset. */
export function parseEnvironment<Settings>(schema: z.ZodType<Settings>, env: NodeJS.ProcessEnv): Settings {
  const parsed = schema.safeParse(Object.fromEntries(Object.entries(env).filter(([, value]) => value)));
  if (parsed.success) return parsed.data;
  throw new InputError(parsed.error.issues.map(({ path, message }) => `${String(path[0])}: ${message}`).join("\n"));
}
