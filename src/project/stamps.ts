/** Dates, times and random ids that a build writes into its files, and that differ each time it runs. */

const WEEKDAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?";
const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)";
const DATES = [
  String.raw`\d{4}-\d\d-\d\d`,
  String.raw`\d\d?/\d\d?/\d{4}`,
  String.raw`${WEEKDAY}(?:${MONTH} +\d\d?|\d\d? ${MONTH})(?:,? \d{4})?`,
].join("|");
const CLOCK = String.raw`\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: [AP]M)?`;
const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
/** From a short hash or a count of seconds up to a SHA-256. Anything longer could be encoded content. */
const ID = String.raw`[\da-f]{6,64}`;

const DATE = new RegExp(`^(?:${DATES})$`);
const STAMP = new RegExp(String.raw`(?<!\d)(${DATES}|${CLOCK}|(?<![a-f])(?:${UUID}|${ID})(?![a-f]))(?!\d)`);

/** `split` puts the stamps at the odd indexes. */
const isStampAt = (index: number): boolean => index % 2 === 1;

/** Whether two texts would be equal with all that looks like a stamp taken out. */
export function differOnlyInStamps(one: string, other: string): boolean {
  const [parts, others] = [one.split(STAMP), other.split(STAMP)];
  return parts.length === others.length && parts.every((part, index) => isStampAt(index) || part === others[index]);
}

/**
 * Whether each part of `head` is as in `base` or in `rebuilt`, a later build of base, or else is a stamp where those two
 * differ. A date must be one of base's two, since the clock gives no other.
 */
export function differsOnlyAsBaseDoes(base: string, head: string, rebuilt: string): boolean {
  const [first, between, last] = [base.split(STAMP), head.split(STAMP), rebuilt.split(STAMP)];
  if (between.length !== first.length || last.length !== first.length) return false;
  return between.every((part, index) => {
    const isNoise = isStampAt(index) && first[index] !== last[index] && !DATE.test(part);
    return part === first[index] || part === last[index] || isNoise;
  });
}
