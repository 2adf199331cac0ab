/** Compares builds only when the test says so. Like the real one it keeps its answers, by head and base. */
export function scriptedBuilds() {
  const answers = new Map();
  const waiting = new Set();
  const asked = [];
  const keyOf = ({ head, base }) => `${head} ${base}`;
  return {
    asked,
    /** The requests that wait for an answer. */
    pending: () => [...waiting].map(({ request }) => request),
    async diffBuilds(request, signal) {
      asked.push(request);
      if (answers.has(keyOf(request))) return answers.get(keyOf(request));
      const waiter = { request };
      waiting.add(waiter);
      return new Promise((resolve, reject) => {
        waiter.resolve = resolve;
        signal.addEventListener("abort", () => reject(signal.reason));
      }).finally(() => waiting.delete(waiter));
    },
    answer(pair, diff) {
      answers.set(keyOf(pair), diff);
      for (const { request, resolve } of waiting) if (keyOf(request) === keyOf(pair)) resolve(diff);
    },
  };
}

export const SAME = { kind: "same" };
export const DIFFERENT = { kind: "different", files: ["main.js"] };
export const NO_WORKER = { kind: "no-worker" };
