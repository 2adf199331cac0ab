/**
 * Dates and times in a request. One is noise only if it is what the recorded agent would write now: in the same
 * format, and as far from the time of its call as the recorded one was.
 */
import { DAY_MS } from "../../../util/time.ts";

/** A text and the time at which it was sent. */
export interface TimedText {
  text: string;
  atMs: number;
}

/** A day, plus the 14 hours by which a time zone can lead UTC. A date that is further from its call is content. */
const NEAR_MS = 38 * 3_600_000;
/** A time may be given to the minute, and is read a moment before or after its call on each run. */
const SLACK_MS = 120_000;

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const WEEKDAY = `(?:(?:${WEEKDAYS.join("|")})[a-z]{0,6},? )?`;
export const MONTH: string = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}";
export const TIME: string = String.raw`\d{1,2}:\d\d(?::\d\d(?:\.\d{1,9})?)?`;
/** `toLocaleString` puts "at" between a long date and its time, and a comma after a short one. */
const TIME_AFTER_DATE = `(?:(?:,| at)? ${TIME}(?: [AP]M)?)?`;

export const DATES: RegExp[] = [
  String.raw`\d{4}-\d\d-\d\d(?:[T ]${TIME}(?:Z| ?[+-]\d\d:?\d\d)?)?`,
  String.raw`${WEEKDAY}${MONTH} {1,2}\d{1,2},? (?:${TIME} [A-Z]{3} )?\d{4}${TIME_AFTER_DATE}`,
  String.raw`${WEEKDAY}\d{1,2} ${MONTH} \d{4}${TIME_AFTER_DATE}`,
  String.raw`\d{1,2}/\d{1,2}/\d{4}${TIME_AFTER_DATE}`,
].map((pattern) => new RegExp(String.raw`\b${pattern}(?!\d)`, "g"));

/** Seconds or milliseconds since 1970. */
export const UNIX_TIME: RegExp = /\b\d{10}(?:\d{3})?\b/g;

const dayOf = (ms: number): number => Math.floor(ms / DAY_MS);
const hasTime = (date: string): boolean => /:|^\d+$/.test(date);

/** A date with no time zone is read in UTC, which is the sandbox's. */
function timeOf(date: string): number {
  if (/^\d+$/.test(date)) return Number(date.padEnd(13, "0"));
  if (/Z$|[+-]\d\d:?\d\d$| [A-Z]{3} |^[\d-]+$/.test(date)) return Date.parse(date);
  return Date.parse(/^\d{4}-/.test(date) ? `${date.replace(" ", "T")}Z` : `${date.replace(" at ", " ")} UTC`);
}

/** What stays the same from day to day: the punctuation, the precision, the time zone, and a weekday's error. */
function formatOf(date: string): string {
  const named = WEEKDAYS.indexOf(date.slice(0, 3));
  const weekdayError = named < 0 ? "" : (7 + named - new Date(timeOf(date)).getUTCDay()) % 7;
  const zone = /(?<=:\d\d(?:\.\d+)? ?)[+-].*$/.exec(date)?.[0] ?? "";
  const layout = date
    .replace(/[A-Z][a-z]+/g, (name) => (name.length > 3 ? "Name" : "Nam"))
    .replace(/(\.?)\d+/g, (digits, point) => (point || digits.length > 4 ? "0".repeat(digits.length) : "0"))
    .replace(/ +/g, " ")
    .replace(/PM$/, "AM");
  return [layout, zone, weekdayError].join();
}

export function followsTheClock(recorded: TimedText, live: TimedText): boolean {
  const [then, now] = [timeOf(recorded.text), timeOf(live.text)];
  if (!(Math.abs(then - recorded.atMs) <= NEAR_MS) || formatOf(recorded.text) !== formatOf(live.text)) return false;
  return hasTime(live.text)
    ? Math.abs(now - live.atMs - (then - recorded.atMs)) <= SLACK_MS
    : dayOf(now) - dayOf(live.atMs) === dayOf(then) - dayOf(recorded.atMs);
}

/** A date that was today's in the recording and is still there on another day, where the clock would have moved it. */
export function frozenDate(recorded: TimedText, live: TimedText): string | undefined {
  if (dayOf(recorded.atMs) === dayOf(live.atMs)) return undefined;
  return DATES.flatMap((pattern) => live.text.match(pattern) ?? []).find(
    (date) => !hasTime(date) && dayOf(timeOf(date)) === dayOf(recorded.atMs) && recorded.text.includes(date),
  );
}
