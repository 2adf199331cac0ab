import { setUp, suiteOf } from "../../bench/gate-scenarios.ts";
import { decide } from "../../src/gate/decide.ts";

export const flat = (size, rate) => suiteOf(size, () => rate, 0);
export const kinds = ({ reasons }) => reasons.map(({ kind }) => kind);
export const outage = {
  outcome: "error",
  fault: { kind: "provider", message: "503" },
  measures: {},
  paid: { tokens: 0, usd: 0 },
};

/**
 * Runs an assessment as the live one does: results are fixed at launch, arrive in the order that `next` picks, and
 * the gate is asked after each.
 */
export function run(
  scenario,
  { seed = 1, spoil = (_, answer) => answer, next = () => 0, budget, trials: earlier, categories } = {},
) {
  const { start, answer } = setUp(scenario, seed);
  const tasks = start.tasks.map((task, index) => ({ ...task, category: categories?.(index) }));
  const trials = (earlier ?? start.trials).map((trial) => ({ ...trial }));
  const running = trials.filter((trial) => !trial.result).map((trial) => ({ trial, ...answer(trial.request, trials) }));
  const outlooks = [];
  for (;;) {
    const spent = trials.filter(({ request, result }) => request && result).length;
    const left = budget && { trials: budget - spent, usd: 100, minutes: 60 };
    const decision = decide({ ...start, tasks, trials, left });
    if (decision.kind === "done")
      return { ...decision.finding, trials, outlooks, run: trials.filter((trial) => trial.request) };
    outlooks.push(decision.outlook);
    for (const request of decision.requests) {
      const trial = { id: trials.length, side: request.side, task: request.task, request };
      running.push({ trial, ...spoil(request, answer(request, trials)) });
      trials.push(trial);
    }
    const [{ trial, ...ending }] = running.splice(next(running), 1);
    Object.assign(trial, ending);
  }
}
