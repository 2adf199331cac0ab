/** The time that an agent would have taken with no waits for a provider or for money. Its timeout runs on this clock too. */
export interface Clock {
  start(timeoutS: number): void;
  /** A signal that is aborted once the clock has run this much further. Call it after `start`. */
  deadline(afterS: number): AbortSignal;
  elapsedS(atMs?: number): number;
  /** Stands still until the function that it returns is called. */
  pause(): () => void;
  /** Moves ahead, or back by a negative time. */
  jump(ms: number): void;
  /** No timeout comes after this. */
  end(): void;
}

/** `setTimeout` fires at once for a longer delay. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function createClock(onTimeout: () => void): Clock {
  /** What the clock showed each time that it was started, paused, resumed or moved. */
  let marks = [{ atMs: Date.now(), shownMs: 0, running: true }];
  let timeouts: { dueMs: number; onDue(): void }[] = [];
  let pauses = 0;
  let timer: NodeJS.Timeout | undefined;

  function shownAt(atMs: number): number {
    const mark = marks.findLast((earlier) => earlier.atMs <= atMs);
    return mark ? mark.shownMs + (mark.running ? atMs - mark.atMs : 0) : 0;
  }

  function jump(ms: number): void {
    const atMs = Date.now();
    const shownMs = Math.max(0, shownAt(atMs) + ms);
    marks.push({ atMs, shownMs, running: pauses === 0 });
    clearTimeout(timer);
    const due = timeouts.filter(({ dueMs }) => dueMs <= shownMs);
    timeouts = timeouts.filter(({ dueMs }) => dueMs > shownMs);
    const waitsMs = timeouts.map(({ dueMs }) => dueMs - shownMs);
    if (waitsMs.length > 0 && pauses === 0) timer = setTimeout(jump, Math.min(...waitsMs, LONGEST_TIMER_MS), 0);
    for (const { onDue } of due) onDue();
  }

  return {
    start(timeoutS: number): void {
      marks = [];
      timeouts = [{ dueMs: timeoutS * 1000, onDue: onTimeout }];
      jump(0);
    },
    deadline(afterS: number): AbortSignal {
      const passed = new AbortController();
      timeouts.push({ dueMs: shownAt(Date.now()) + afterS * 1000, onDue: () => passed.abort() });
      jump(0);
      return passed.signal;
    },
    elapsedS: (atMs = Date.now()): number => shownAt(atMs) / 1000,
    pause(): () => void {
      pauses++;
      jump(0);
      return () => {
        pauses--;
        jump(0);
      };
    },
    jump,
    end(): void {
      timeouts = [];
      clearTimeout(timer);
    },
  };
}
