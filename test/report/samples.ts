const counts = (passed, failed, error = 0) => ({ passed, failed, error });

export const task = (name, movement, base, head, rest = {}) => ({
  name,
  movement,
  base: counts(...base),
  head: counts(...head),
  ...rest,
});

/** A valid passing target. Each test changes one thing. */
export const target = (change = {}) => ({
  name: "default",
  verdict: "pass",
  reasons: [{ kind: "within-tolerance" }],
  passRate: { base: 0.8, head: 0.81, change: 1, interval: { low: -3.2, high: 5.2 }, tolerance: 5 },
  tasks: [task("parse-range", "unchanged", [4, 1], [4, 1])],
  categories: [],
  scorecard: [],
  errors: { base: 0, head: 0 },
  trace: [],
  method: { design: "sequential", falseBlockRate: 0.05 },
  ...change,
});

export const verdictOf = (...targets) => ({
  verdict: targets[0].verdict,
  targets,
  trials: { run: 40, stored: 20, errors: 0 },
  spend: { usd: 12.5, tokens: 3_400_000 },
});

/** A verdict that was settled before any trial. */
export const settled = (verdict, ...reasons) => ({
  ...verdictOf(target({ verdict, reasons, passRate: undefined, tasks: [] })),
  trials: { run: 0, stored: 0, errors: 0 },
  spend: { usd: 0, tokens: 0 },
});

export const assessmentOf = (verdict, change = {}) => ({
  id: "a1",
  repository: "acme/agent",
  head: "1111111aaaa",
  base: "2222222bbbb",
  exam: "3333333cccc",
  stage: "done",
  startedAt: 0,
  budget: { usd: 100, trials: 3000, minutes: 360 },
  progress: { trials: { run: 0, stored: 0, errors: 0 }, spend: { usd: 0, tokens: 0 } },
  published: [],
  verdict,
  ...change,
});

export const regression = target({
  verdict: "regression",
  reasons: [{ kind: "pass-rate-fell" }],
  passRate: { base: 0.85, head: 0.6, change: -25, interval: { low: -37.14, high: -12.86 }, tolerance: 5 },
  tasks: [
    task("rename symbol", "broken", [5, 0], [0, 5], { difference: "the result of read_file" }),
    task("merge-config", "worse", [5, 0], [2, 2, 1]),
    task("csv-quote", "better", [2, 3], [5, 0]),
    task("parse-range", "unchanged", [4, 1], [4, 1]),
  ],
  categories: [
    { name: "editing", tasks: 2, base: 1, head: 0.25 },
    { name: "parsing", tasks: 2, base: 0.8, head: 0.8 },
  ],
  scorecard: [
    {
      metric: "pass-rate",
      unit: "share",
      base: 0.85,
      head: 0.6,
      change: -0.25,
      relative: -0.294,
      interval: { low: -0.3714, high: -0.1286 },
      pValue: 0.0002,
      mark: { favourable: false, strong: true },
    },
    {
      metric: "tokens-p95",
      unit: "tokens",
      base: 120_000,
      head: 108_000,
      change: -12_000,
      relative: -0.1,
      interval: { low: -23_000, high: -1000 },
      pValue: 0.03,
      mark: { favourable: true, strong: false },
    },
    { metric: "cost", unit: "usd", base: 0.31, head: 0.312, change: 0.002, relative: 0.0065, pValue: 0.81 },
  ],
  errors: { base: 0, head: 1 },
});
