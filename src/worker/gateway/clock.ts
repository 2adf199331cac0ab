/** The time that an agent would have taken with no backoff. Its timeout runs on this clock too. */
export interface Clock {
  start(timeoutS: number): void;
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
  let timeoutMs: number | undefined;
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
    if (timeoutMs === undefined) return;
    if (shownMs >= timeoutMs) onTimeout();
    else if (pauses === 0) timer = setTimeout(jump, Math.min(timeoutMs - shownMs, LONGEST_TIMER_MS), 0);
  }

  return {
    start(timeoutS: number): void {
      marks = [];
      timeoutMs = timeoutS * 1000;
      jump(0);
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
      timeoutMs = undefined;
      clearTimeout(timer);
    },
  };
}
