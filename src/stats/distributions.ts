import jStat from "jstat";

/** jstat computes a normal tail as 1 minus the rest, which loses digits from here on and is zero from about 8.3. */
const FAR_TAIL = 3;
/** From `FAR_TAIL` on, this many terms of the continued fraction agree with scipy to 12 digits. */
const FRACTION_TERMS = 40;

/** The chance that a standard normal value exceeds `z`. The far tail comes from Laplace's continued fraction. */
export function tailAbove(z: number): number {
  if (z < FAR_TAIL) return jStat.normal.cdf(-z, 0, 1);
  let fraction = z;
  for (let term = FRACTION_TERMS; term > 0; term--) fraction = z + term / fraction;
  return jStat.normal.pdf(z, 0, 1) / fraction;
}

/** The value that a standard normal one exceeds with this chance. */
export function criticalValue(chance: number): number {
  return -jStat.normal.inv(chance, 0, 1);
}

/** The two-sided p-value of Student's t. jstat's own cdf is inaccurate for many degrees of freedom; this form is not. */
export function studentPValue(t: number, freedom: number): number {
  return jStat.ibeta(freedom / (freedom + t ** 2), freedom / 2, 0.5);
}

/** The value that Student's t exceeds with this chance. */
export function studentCriticalValue(chance: number, freedom: number): number {
  return -jStat.studentt.inv(chance, freedom);
}

/** The half-width of a 95% interval in standard errors: 1.96. */
export const Z_95 = criticalValue(0.025);
