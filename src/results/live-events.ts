/** Reads a live experiment's event files as a stream, keeping only numbers, so memory grows with turns and not bytes. */
import { z } from "zod";
import { CHECKPOINTS, type LiveExperiment, type LiveUser } from "../domain/live-experiment.ts";
import { InputError, unlessThrown } from "../util/errors.ts";
import { refuse } from "../util/text.ts";
import { decoded, forEachLine } from "./source.ts";

// Both are far above any real experiment's, and bound the memory that a wrong file can take.
const MAX_LINE = { characters: 65_536, message: "the line is over 64 KB; write one event a line" };
const MAX_VARIANTS = 100;

const nameSchema = z.union(
  [z.string().trim().normalize().min(1, "it is empty"), z.int().transform(String)],
  "give a name, as text",
);
const amountSchema = z.number("give a number, without quotes").nonnegative().max(Number.MAX_SAFE_INTEGER);

const commonSchema = z.object({
  id: nameSchema.nullish(),
  experiment: nameSchema.nullish(),
  variant: nameSchema,
  share: amountSchema.positive().nullish(),
  user: nameSchema,
});

const turnSchema = commonSchema.extend({
  type: z.literal("turn"),
  tokens: amountSchema,
  tool_calls: amountSchema,
  first_edit_s: amountSchema.nullish(),
});

const survivalSchema = commonSchema
  .extend({ type: z.literal("survival"), after: z.enum(CHECKPOINTS), written: amountSchema, survived: amountSchema })
  .refine(({ written, survived }) => survived <= written, { path: ["survived"], error: "it is more than `written`" });

const eventSchema = z.discriminatedUnion(
  "type",
  [turnSchema, survivalSchema],
  'write each event as an object whose type is "turn" or "survival"',
);

type LiveEvent = z.infer<typeof eventSchema>;

export interface EventFile {
  name: string;
  open(): AsyncIterable<Uint8Array>;
}

interface EventTotals {
  /** A user who `crossed` has events in more than one variant, and is left out. */
  users: Map<string, { variant: string; crossed: boolean; record: LiveUser; ids?: Set<string> }>;
  /** The greatest share that each variant's events state. */
  shares: Map<string, number | undefined>;
  repeats: number;
}

/** With no `wanted`, the files must hold one experiment. */
export async function readEvents(files: EventFile[], wanted?: string): Promise<LiveExperiment> {
  const totals: EventTotals = { users: new Map(), shares: new Map(), repeats: 0 };
  const names = new Set<string | undefined>();
  for (const { name, open } of files) {
    await forEachLine(name, decoded(open()), MAX_LINE, (text, line) => {
      const event = eventOf(text, name, line);
      const experiment = event.experiment ?? undefined;
      if (names.size <= MAX_VARIANTS || experiment === wanted) names.add(experiment);
      if (wanted === undefined || experiment === wanted) add(totals, event);
      if (totals.shares.size > MAX_VARIANTS) refuse(name, `there are over ${MAX_VARIANTS} variants`, line);
    });
  }
  const found = [...names].map((name) => JSON.stringify(name) ?? "one with no name").join(", ");
  if (names.size === 0) throw new InputError("The files hold no events.");
  if (wanted === undefined && names.size > 1)
    throw new InputError(`The files hold several experiments: ${found}. Choose one with --experiment.`);
  if (totals.users.size === 0) throw new InputError(`The files hold no experiment "${wanted}", only ${found}.`);
  return { name: wanted ?? [...names][0], ...experimentOf(totals) };
}

function eventOf(text: string, file: string, line: number): LiveEvent {
  const value: unknown = unlessThrown(() => JSON.parse(text));
  if (value === undefined)
    refuse(file, "the line is not JSON; write one whole event a line, in UTF-8, with LF or CRLF line ends", line);
  const { data, error } = eventSchema.safeParse(value);
  return data ?? refuse(file, error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; "), line);
}

function add(totals: EventTotals, event: LiveEvent): void {
  const { users, shares } = totals;
  const user = users.get(event.user) ?? { variant: event.variant, crossed: false, record: newUser() };
  users.set(event.user, user);
  user.crossed ||= user.variant !== event.variant;
  shares.set(event.variant, Math.max(shares.get(event.variant) ?? 0, event.share ?? 0) || undefined);
  if (event.id) {
    // A survival event may carry the id of its turn.
    const key = `${event.type === "turn" ? "" : event.after} ${event.id}`;
    user.ids ??= new Set();
    if (user.ids.size === user.ids.add(key).size) {
      totals.repeats += 1;
      return;
    }
  }
  const { record } = user;
  if (event.type === "survival") {
    record.survival[event.after].written += event.written;
    record.survival[event.after].survived += event.survived;
    return;
  }
  record.tokens.push(event.tokens);
  record.toolCalls.push(event.tool_calls);
  if (typeof event.first_edit_s === "number") record.firstEditSeconds.push(event.first_edit_s);
}

function newUser(): LiveUser {
  const survival = { "10m": { written: 0, survived: 0 }, commit: { written: 0, survived: 0 } };
  return { tokens: [], toolCalls: [], firstEditSeconds: [], survival };
}

function experimentOf({ users, shares, repeats }: EventTotals): Omit<LiveExperiment, "name"> {
  const kept = [...users.values()].filter((user) => !user.crossed);
  const variants = [...shares.keys()].sort().map((name) => ({
    name,
    share: shares.get(name),
    users: kept.filter(({ variant }) => variant === name).map(({ record }) => record),
  }));
  return { variants, leftOut: { users: users.size - kept.length, repeats } };
}
