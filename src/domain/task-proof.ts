/** A task is proven by verifying it with no agent: untouched, with its solution, and with a wrong solution. */
import type { Outcome } from "./trial.ts";

export const PROBES = ["untouched", "solution", "wrong"] as const;
export type Probe = (typeof PROBES)[number];

export interface ProbeRun {
  probe: Probe;
  outcome: Outcome;
  /** The verifier's output, or the cause of an error. */
  output: string;
}

export interface ProofFinding {
  kind: "flaky" | "misjudged" | "error" | "no-solution" | "rubric";
  probe?: Probe;
  output?: string;
}

export interface TaskProof {
  task: string;
  /** `unproven` means that no fault was found, but that part of the proof could not be made. */
  status: "proven" | "flaky" | "broken" | "unproven";
  runs: Record<Probe, { passed: number; failed: number }>;
  findings: ProofFinding[];
}

/** Where a rubric has the last word, a verifier that lets a bad attempt through is no fault. */
export function proofOf(task: string, runs: ProbeRun[], hasRubric: boolean): TaskProof {
  const of = (probe: Probe, outcome: Outcome): ProbeRun[] =>
    runs.filter((run) => run.probe === probe && run.outcome === outcome);
  const findings = PROBES.flatMap((probe): ProofFinding[] => {
    const [expected, unexpected]: [Outcome, Outcome] =
      probe === "solution" ? ["passed", "failed"] : ["failed", "passed"];
    const [surprise] = of(probe, unexpected);
    if (!surprise) return [];
    if (of(probe, expected).length > 0) return [{ kind: "flaky", probe, output: of(probe, "failed")[0]?.output }];
    return hasRubric && probe !== "solution" ? [] : [{ kind: "misjudged", probe, output: surprise.output }];
  });
  const isBroken = findings.some(({ kind }) => kind === "misjudged");
  const fault = findings.length > 0 && (isBroken ? "broken" : "flaky");

  const error = runs.find(({ outcome }) => outcome === "error");
  if (error) findings.push({ kind: "error", probe: error.probe, output: error.output });
  else if (!runs.some(({ probe }) => probe === "solution")) findings.push({ kind: "no-solution" });
  else if (hasRubric && runs.some(({ probe, outcome }) => probe !== "solution" && outcome === "passed"))
    findings.push({ kind: "rubric" });

  const status = fault || (findings.length > 0 ? "unproven" : "proven");
  const countsOf = (probe: Probe): object => ({
    passed: of(probe, "passed").length,
    failed: of(probe, "failed").length,
  });
  const counts = Object.fromEntries(PROBES.map((probe) => [probe, countsOf(probe)])) as TaskProof["runs"];
  return { task, status, runs: counts, findings };
}
