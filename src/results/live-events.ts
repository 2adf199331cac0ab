/** Reads a live experiment's event files as a stream, keeping only numbers, so memory grows with turns and not bytes. */
import { z } from "zod";
import { CHECKPOINTS, type LiveExperiment, type LiveUser, type LiveVariant } from "../domain/live-experiment.ts";
import { InputError } from "../util/errors.ts";

const MAX_LINE = 65_536;
const MAX_VARIANTS = 100;

const nameSchema = z.union(
  [z.string().trim().normalize().min(1, "it is empty"), z.int().transform(String)],
  "give a name, as text",
);
const amountSchema = z.number("give a number, without quotes").nonnegative().max(Number.MAX_SAFE_INTEGER);

const common = {
  id: nameSchema.nullish(),
  experiment: nameSchema.nullish(),
  variant: nameSchema,
  share: amountSchema.positive().nullish(),
  user: nameSchema,
};

const eventSchema = z.discriminatedUnion(
  "type",
  [
    z.object({
      ...common,
      type: z.literal("turn"),
      tokens: amountSchema,
      tool_calls: amountSchema,
      first_edit_s: amountSchema.nullish(),
    }),
    z
      .object({
        ...common,
        type: z.literal("survival"),
        after: z.enum(CHECKPOINTS),
        written: amountSchema,
        survived: amountSchema,
      })
      .refine(({ written, survived }) => survived <= written, {
        path: ["survived"],
        error: "it is more than `written`",
      }),
  ],
  'write each event as an object whose type is "turn" or "survival"',
);

type Event = z.infer<typeof eventSchema>;

export interface EventFile {
  name: string;
  open(): AsyncIterable<Uint8Array>;
}

interface Tally {
  users: Map<string, { variant: string; crossed: boolean; record: LiveUser; ids?: Set<string> }>;
  /** The greatest share that each variant's events state. */
  shares: Map<string, number | undefined>;
  repeats: number;
}

/** With no `wanted`, the files must hold one experiment. */
export async function readEvents(files: EventFile[], wanted?: string): Promise<LiveExperiment> {
  const tally: Tally = { users: new Map(), shares: new Map(), repeats: 0 };
  const names = new Set<string | undefined>();
  for (const file of files) {
    await forEachLine(file, (text, line) => {
      const event = eventOf(text, file.name, line);
      const experiment = event.experiment ?? undefined;
      if (names.size <= MAX_VARIANTS || experiment === wanted) names.add(experiment);
      if (wanted === undefined || experiment === wanted) add(tally, event);
      if (tally.shares.size > MAX_VARIANTS) refuse(file.name, line, `there are over ${MAX_VARIANTS} variants`);
    });
  }
  const found = [...names].map((name) => JSON.stringify(name) ?? "one with no name").join(", ");
  if (names.size === 0) throw new InputError("The files hold no events.");
  if (wanted === undefined && names.size > 1)
    throw new InputError(`The files hold several experiments: ${found}. Choose one with --experiment.`);
  if (tally.users.size === 0) throw new InputError(`The files hold no experiment "${wanted}", only ${found}.`);
  return { name: wanted ?? [...names][0], ...experimentOf(tally) };
}

async function forEachLine({ name, open }: EventFile, read: (text: string, line: number) => void): Promise<void> {
  const decoder = new TextDecoder();
  let line = 0;
  let rest = "";
  const take = (text: string): void => {
    line += 1;
    if (text.length > MAX_LINE) refuse(name, line, "the line is over 64 KB; write one event a line");
    if (text.trim()) read(text.trim(), line);
  };
  for await (const chunk of open()) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    for (const text of lines) take(text);
    if (rest.length > MAX_LINE) take(rest);
  }
  take(rest + decoder.decode());
}

function eventOf(text: string, file: string, line: number): Event {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    refuse(file, line, "the line is not JSON; write one whole event a line, in UTF-8, with LF or CRLF line ends");
  }
  const { data, error } = eventSchema.safeParse(value);
  return data ?? refuse(file, line, error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; "));
}

function refuse(file: string, line: number, message: string): never {
  throw new InputError([{ file, line, message }]);
}

function add(tally: Tally, event: Event): void {
  const { users, shares } = tally;
  const user = users.get(event.user) ?? { variant: event.variant, crossed: false, record: newUser() };
  users.set(event.user, user);
  user.crossed ||= user.variant !== event.variant;
  shares.set(event.variant, Math.max(shares.get(event.variant) ?? 0, event.share ?? 0) || undefined);
  if (event.id) {
    // A survival event may carry the id of its turn.
    const key = `${event.type === "turn" ? "" : event.after} ${event.id}`;
    user.ids ??= new Set();
    if (user.ids.size === user.ids.add(key).size) {
      tally.repeats += 1;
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

function experimentOf({ users, shares, repeats }: Tally): Omit<LiveExperiment, "name"> {
  const variants = new Map(
    [...shares.keys()]
      .sort()
      .map((name): [string, LiveVariant] => [name, { name, share: shares.get(name), users: [] }]),
  );
  let crossed = 0;
  for (const user of users.values()) {
    if (user.crossed) crossed += 1;
    else variants.get(user.variant)?.users.push(user.record);
  }
  return { variants: [...variants.values()], leftOut: { users: crossed, repeats } };
}
