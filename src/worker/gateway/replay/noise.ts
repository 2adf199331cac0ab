/**
 * Text that differs between two runs of one agent by the clock or by chance. Each rule is tied to its context, or to
 * the time of the run, so that a number or a date which is content still counts.
 */
import { createContext, Script } from "node:vm";

export interface Rule {
  pattern: RegExp;
  /** Whether it holds outside tool results too. */
  inPrompts?: boolean;
  /** Whether the model may quote such a value back, as it does a path or a process's id. */
  quoted?: boolean;
  /** For a date: when it is. It is noise only near the time of its own run. */
  timeOf?(value: string): number;
}

/** A text and the time at which it was sent. */
export interface Sent {
  text: string;
  atMs: number;
}

const NUMBER = String.raw`\d{1,9}(?:\.\d{1,12})?`;
const SPAN = String.raw`(?:\d{1,4}m ?)?${NUMBER} ?(?:[mµn]?s|secs?|seconds?|milliseconds?)\b`;
const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}";
const WEEKDAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?";
const TIME = String.raw`\d{1,2}:\d\d(?::\d\d(?:\.\d{1,9})?)?`;
/** Wide enough for any time zone and for a date with no time. */
const NEAR_MS = 38 * 3_600_000;

/** The value is what follows `context`. It is looked for first, since that is far quicker than the reverse. */
const after = (context: string, value: string): RegExp => new RegExp(`(?=${value})(?<=${context})${value}`, "gm");
const date = (pattern: string): Rule => ({
  pattern: new RegExp(String.raw`\b${pattern}(?!\d)`, "g"),
  inPrompts: true,
  quoted: true,
  timeOf: Date.parse,
});

const RULES: Rule[] = [
  date(String.raw`\d{4}-\d\d-\d\d(?:[T ]${TIME}(?:Z| ?[+-]\d\d:?\d\d)?)?`),
  date(String.raw`${WEEKDAY}${MONTH} {1,2}\d{1,2},? (?:${TIME} [A-Z]{3} )?\d{4}(?:,? ${TIME}(?: [AP]M)?)?`),
  date(String.raw`${WEEKDAY}\d{1,2} ${MONTH} \d{4}(?: ${TIME})?`),
  date(String.raw`\d{1,2}/\d{1,2}/\d{4}(?:, ${TIME}(?: [AP]M)?)?`),
  { pattern: /\b\d{10}(?:\d{3})?\b/g, timeOf: (value) => Number(value.padEnd(13, "0")) },
  // File times in a long listing.
  { pattern: after("^[-dl][-rwxsStT]{9}.{1,80} ", String.raw`${MONTH} {1,2}\d{1,2} \d\d:\d\d`) },
  // Durations, as agents' shells and test runners print them.
  { pattern: after(String.raw`\b(?:Wall time|Time|Duration|Elapsed|[Tt]ook|real|user|sys):?\s{1,12}`, SPAN) },
  {
    pattern: after(
      String.raw`\b(?:passed|failed|[Dd]one|[Ff]inished|[Cc]ompleted|[Bb]uilt|tests?|packages?|date) in `,
      SPAN,
    ),
  },
  {
    pattern: after(
      String.raw`^\s{0,40}(?:[✔✖✓✗×▶]|--- (?:PASS|FAIL):|\d{1,6} passing).{0,300}[( ]`,
      `${SPAN}(?=\\)?$)`,
    ),
  },
  { pattern: after(String.raw`^(?:ok|FAIL) {0,2}\t\S{1,200}\t`, SPAN) },
  { pattern: after(String.raw`(?:^\s{0,40}(?:[#ℹ] )?duration_ms:?|"(?:duration|wall_time)_seconds":) ?`, NUMBER) },
  { pattern: after("^ {1,4}Start at {1,3}", TIME) },
  { pattern: after("^ {1,4}Duration .{0,200}[a-z] ", SPAN) },
  // What agents' shells say of the output, and of the process.
  { pattern: after("^Chunk ID: ", "[0-9a-f]{4,32}") },
  { pattern: after("^Original token count: ", String.raw`\d{1,9}`) },
  { pattern: after(String.raw`(?:running with session ID |\bPG?IDs?:? |\(node:)`, String.raw`\d{1,9}`), quoted: true },
  // The random part of a temporary file's name.
  {
    pattern: after(
      String.raw`/(?:tmp|\.npm/_logs)/(?:[\w./-]{0,100}[-_./])?`,
      String.raw`(?:[0-9a-f][0-9a-f-]{7,63}\b|\d{4}-\d\d-\d\dT[\d_]{12}Z)`,
    ),
    inPrompts: true,
    quoted: true,
  },
  {
    pattern: after(
      String.raw`/tmp/[\w.-]{0,60}[-_.]`,
      String.raw`(?![a-z]{6}\b)(?:[A-Za-z0-9]{6}|[A-Za-z0-9]{10})(?![\w.-])`,
    ),
    quoted: true,
  },
];

/** The rules for tool results, and those for the other parts of a conversation. */
export function rulesFor(isToolResult: boolean, policy: Rule[]): Rule[] {
  return [...policy, ...RULES.filter((rule) => isToolResult || rule.inPrompts)];
}

export function policyRules(mask: string[]): Rule[] {
  return mask.map((pattern) => ({ pattern: new RegExp(pattern, "gm"), quoted: true }));
}

export type Likeness =
  | { same: true; renamed: [recorded: string, live: string][] }
  /** The two texts with their noise made equal. */
  | { same: false; recorded: string; live: string };

export function compareTexts(recorded: Sent, live: Sent, rules: Rule[]): Likeness {
  const [before, now] = withinASecond(() => [mask(recorded.text, rules), mask(live.text, rules)]) ?? [];
  if (!before || !now) return { same: false, recorded: recorded.text, live: live.text };
  if (before.rest !== now.rest || before.found.length !== now.found.length)
    return { same: false, recorded: before.rest, live: now.rest };
  const renamed: [string, string][] = [];
  for (const [index, { rule, value }] of before.found.entries()) {
    const other = now.found[index];
    if (other?.value === value) continue;
    if (other?.rule !== rule || !isOfItsTime(rule, value, recorded) || !isOfItsTime(rule, other.value, live))
      return { same: false, recorded: value, live: other?.value ?? "" };
    // A short value would be found in places that have nothing to do with it.
    if (rule.quoted && value.length >= 4) renamed.push([value, other.value]);
  }
  return { same: true, renamed };
}

function mask(text: string, rules: Rule[]): { rest: string; found: { rule: Rule; value: string }[] } {
  const found: { rule: Rule; value: string }[] = [];
  let rest = text;
  for (const rule of rules)
    rest = rest.replace(rule.pattern, (value) => {
      if (value) found.push({ rule, value });
      return value && "⁂";
    });
  return { rest, found };
}

function isOfItsTime(rule: Rule, value: string, { atMs }: Sent): boolean {
  return !rule.timeOf || Math.abs(rule.timeOf(value) - atMs) <= NEAR_MS;
}

let watchdog: { script: Script; context: { work?: () => unknown } } | undefined;

/** A policy's pattern runs on an agent's text, and one that backtracks would stall every trial on the worker. */
function withinASecond<Result>(work: () => Result): Result | undefined {
  watchdog ??= { script: new Script("work()"), context: createContext({}) };
  watchdog.context.work = work;
  try {
    return watchdog.script.runInContext(watchdog.context, { timeout: 1000 });
  } catch {
    return undefined;
  }
}
