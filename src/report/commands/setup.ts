/** What the commands that set Benchgate up say. */
import type { Experiment } from "../../domain/experiment.ts";
import { count, dollars } from "../figures.ts";

export function registeredText(app: { name: string; page: string; files: { server: string; worker: string } }): string {
  const { name, page, files } = app;
  return `Registered ${name}. Its secrets are in ${files.server}, which only you can read.

Next:
1. Install the App on your repositories: ${page}/installations/new
2. Add your model's key, such as OPENAI_API_KEY, to ${files.server}. With separate workers, add it to ${files.worker} instead.
3. Try it all, and start it:
     benchgate doctor --settings ${files.server}
     benchgate serve --settings ${files.server}
4. Make the check required. In the repository's Settings, under Rules, add a branch ruleset for the default branch with
   "Require status checks to pass", and add the check "Benchgate". Change its source from "Any source" to ${name}:
   otherwise any workflow, a PR's own included, can post a passing check of that name.`;
}

export function diagnosisLine({ name, state, detail }: Diagnosis): string {
  const start = `${state === "failed" ? "FAILED" : state}`.padEnd(9) + name.padEnd(13);
  return start + detail.replaceAll("\n", `\n${" ".repeat(start.length)}`);
}

export function baselineText(targets: (Pick<Experiment, "trials" | "spend" | "stopped"> & { name: string })[]): string {
  return targets
    .map(({ name, trials, spend, stopped }) => {
      const cause = stopped?.by === "errors" ? (stopped.fault?.message ?? "errors") : stopped?.by;
      const ending = cause ? ` Stopped early (${cause}); run it again to go on.` : "";
      return `${name}: ${trials.graded} of ${count(trials.planned, "trial")} stored, worth ${dollars(spend.usd)}; ${trials.run} run now.${ending}`;
    })
    .join("\n");
}

/** What `doctor` found out about one thing that a run needs. */
export interface Diagnosis {
  name: string;
  /** `skipped` is for what is not set up, and need not be. */
  state: "ok" | "failed" | "skipped";
  /** What was seen. A failure also says how to fix it. */
  detail: string;
}
