/** A coupon's dates are like "2026-03-31". */
export function isValid(coupon, now) {
  return now >= new Date(coupon.starts) && now < new Date(coupon.expires);
}
