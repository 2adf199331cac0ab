import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createBudget } from "../../src/worker/gateway/budget.ts";
import { createClock } from "../../src/worker/gateway/clock.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test("the clock shows the time run and jumped, now and in hindsight, and times out by it", () => {
  const steps = fc.array(fc.tuple(fc.constantFrom("run", "pause", "jump"), fc.integer({ min: 1, max: 5000 })));
  fc.assert(
    fc.property(steps, (script) => {
      let timedOut = false;
      const clock = createClock(() => {
        timedOut = true;
      });
      clock.start(10);
      const moments = [];
      let shownMs = 0;
      for (const [step, ms] of script) {
        const resume = step === "pause" && clock.pause();
        if (step === "jump") clock.jump(ms);
        else vi.advanceTimersByTime(ms);
        if (resume) resume();
        else shownMs += ms;
        if (step === "pause") moments.push([Date.now() - 1, shownMs / 1000]);
        expect([clock.elapsedS(), timedOut]).toEqual([shownMs / 1000, shownMs >= 10_000]);
      }
      clock.end();
      for (const [atMs, shownS] of moments) expect(clock.elapsedS(atMs)).toBe(shownS);
    }),
  );
});

test("calls that start together are answered up to a limit, and pass it by less than one of them", async () => {
  await fc.assert(
    fc.asyncProperty(fc.scheduler(), fc.array(fc.nat(300), { maxLength: 30 }), async (scheduler, costs) => {
      const budget = createBudget({ tokens: 1000, usd: 1 }, 1);
      const calls = costs.map(async (tokens) => {
        const release = await budget.reserve({ tokens: 1, usd: 0 }, { tokens: 300, usd: 0 });
        if (typeof release === "string") return { refusedAt: budget.paid.tokens };
        await scheduler.schedule(Promise.resolve());
        budget.measure({ tokens, usd: 0 });
        budget.pay({ tokens, usd: 0 });
        release();
        return { answered: tokens };
      });
      const results = await scheduler.waitFor(Promise.all(calls));
      // A call may go unanswered only once the limit has been spent.
      const expected = results.map(({ refusedAt }, index) =>
        refusedAt >= 1000 ? { refusedAt } : { answered: costs[index] },
      );
      expect(results).toEqual(expected);
      expect(budget.paid.tokens).toBeLessThan(1300);
      expect(budget.paid.tokens).toBeGreaterThanOrEqual(
        Math.min(
          1000,
          costs.reduce((sum, cost) => sum + cost, 0),
        ),
      );
    }),
  );
});
