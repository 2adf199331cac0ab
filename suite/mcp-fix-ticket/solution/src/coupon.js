const HOUR = 3_600_000;
const LAST_DAY_AND_GRACE = 25 * HOUR;

/** A coupon's dates are like "2026-03-31". */
export function isValid(coupon, now) {
  return now >= new Date(coupon.starts) && now < Date.parse(coupon.expires) + LAST_DAY_AND_GRACE;
}
