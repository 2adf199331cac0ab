/**
 * Stored base trials that are too low would hide a drop of the same size. So before they support a pass, base runs
 * afresh on some of the tasks that head failed, which is where it would do better than they say.
 */
import type { GateState } from "../../domain/evidence.ts";
import type { TaskRecord } from "../../stats/samples.ts";
import type { Risks } from "../risks.ts";
import { cheapRecordsFirst } from "../rounds.ts";
import { staleness } from "./check-rate.ts";
import type { Field, TaskAllocation } from "./placement.ts";

/** The fewest tasks that can show stored trials to be stale. */
const TASKS = 8;
/** More tasks are tried while fresh trials are this many standard errors over the stored ones. */
const SUSPICIOUS = 1.5;

/** A task's stored outcomes play no part in choosing it, so they and its fresh ones can be compared fairly. */
export function spotChecks(field: Field, course: GateState, risks: Risks): TaskAllocation[] {
  if (course.storedAside) return [];
  const headFailed = ({ stored, head }: TaskRecord): boolean =>
    stored.length > 0 && head.some(({ outcome }) => outcome === "failed");
  const suspects = field.records.filter(headFailed);
  const unchecked = suspects.filter(({ fresh }) => fresh.length === 0);
  const drift = staleness(suspects, risks, SUSPICIOUS);
  const due = drift && drift.fresh > drift.stored ? TASKS : TASKS - (suspects.length - unchecked.length);
  if (due <= 0 || unchecked.length === 0) return [];
  return cheapRecordsFirst({ ...field, records: unchecked })
    .slice(0, due)
    .map(({ name }) => ({ task: name, base: 1, head: 0, pairs: 0 }));
}
