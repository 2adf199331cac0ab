import { expect, test } from "vitest";
import { alarmRate } from "../../bench/gate-decline.ts";

test("ten merged PRs that each lose 2 points raise the alarm, and a steady branch seldom does", () => {
  expect(alarmRate(2, 40)).toBeGreaterThanOrEqual(0.9);
  expect(alarmRate(0, 100)).toBeLessThanOrEqual(0.02);
});
