import { limitsSchema } from "../../domain/policy/limits.ts";
import type { Task } from "../../domain/task.ts";
import { UnmetNeed } from "../sandbox/sandbox.ts";
import type { TrialResources } from "./scene.ts";

export async function unmetNeeds({ sandbox, harbor }: TrialResources, tasks: Task[]): Promise<string[]> {
  const limits = limitsSchema.parse({});
  const unmet: string[] = [];
  for (const { name, spec } of tasks) {
    try {
      if (spec.harbor) await harbor.imagesFor(spec.harbor);
      else if (spec.needs.length) await (await sandbox.open({ mounts: [], limits, needs: spec.needs })).close();
    } catch (error) {
      if (!(error instanceof UnmetNeed)) throw error;
      unmet.push(`${name}: ${error.message}`);
    }
  }
  return unmet;
}
