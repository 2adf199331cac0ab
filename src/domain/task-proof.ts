/**
 * A task is proven by verifying it with no agent: untouched, with its solution, and with a wrong solution. Only the
 * solution may pass. If the task has a score and no threshold, the others may pass too, but must score lower.
 */
import { unitScore } from "./score.ts";
import type { TaskSpec } from "./task.ts";
import type { Outcome } from "./trial.ts";

export const PROBES = ["untouched", "solution", "wrong"] as const;
export type Probe = (typeof PROBES)[number];

export interface ProbeRun {
  probe: Probe;
  outcome: Outcome;
  score?: number;
  /** The verifier's output, or the cause of an error. */
  output: string;
}

export interface ProofFinding {
  kind: "flaky" | "misjudged" | "error" | "no-solution" | "rubric";
  probe?: Probe;
  output?: string;
  /** The fault is in the probe's scores, and not in its outcomes. */
  byScore?: boolean;
}

interface ScoreRange {
  least: number;
  most: number;
}

export interface TaskProof {
  task: string;
  /** `unproven` means that no fault was found, but that part of the proof could not be made. */
  status: "proven" | "flaky" | "broken" | "unproven";
  /** `scores` is present where they, and not the outcomes, prove the task. */
  runs: Record<Probe, { passed: number; failed: number; scores?: ScoreRange }>;
  findings: ProofFinding[];
}

export function proofOf(
  task: string,
  runs: ProbeRun[],
  { rubric, threshold }: Pick<TaskSpec, "rubric" | "threshold"> = {},
): TaskProof {
  const hasRubric = rubric !== undefined;
  const graded = (probe: Probe): ProbeRun[] => runs.filter((run) => run.probe === probe && run.outcome !== "error");
  const byScore = !hasRubric && threshold === undefined && hasUnitScores(graded("solution"), runs);
  const findings = PROBES.flatMap((probe): ProofFinding[] => {
    const finding = outcomeFinding(probe, graded(probe));
    if (finding && (finding.kind === "flaky" || probe === "solution")) return [finding];
    if (byScore) return scoreFindings(probe, graded(probe), graded("solution"));
    // Where a rubric has the last word, a verifier that lets a bad attempt through is no fault.
    return finding && !hasRubric ? [finding] : [];
  });
  const isBroken = findings.some(({ kind }) => kind === "misjudged");
  const fault = findings.length > 0 && (isBroken ? "broken" : "flaky");

  const error = runs.find(({ outcome }) => outcome === "error");
  if (error) findings.push({ kind: "error", probe: error.probe, output: error.output });
  else if (!runs.some(({ probe }) => probe === "solution")) findings.push({ kind: "no-solution" });
  else if (hasRubric && runs.some(({ probe, outcome }) => probe !== "solution" && outcome === "passed"))
    findings.push({ kind: "rubric" });

  const status = fault || (findings.length > 0 ? "unproven" : "proven");
  const countsOf = (probe: Probe): TaskProof["runs"][Probe] => {
    const own = graded(probe);
    const passed = own.filter(({ outcome }) => outcome === "passed").length;
    const scores = byScore && own.length > 0 ? { scores: rangeOf(own) } : {};
    return { passed, failed: own.length - passed, ...scores };
  };
  const counts = Object.fromEntries(PROBES.map((probe) => [probe, countsOf(probe)])) as TaskProof["runs"];
  return { task, status, runs: counts, findings };
}

function outcomeFinding(probe: Probe, own: ProbeRun[]): ProofFinding | undefined {
  const surprise = own.find(({ outcome }) => (outcome === "passed") !== (probe === "solution"));
  if (!surprise) return undefined;
  if (own.every(({ outcome }) => outcome === surprise.outcome))
    return { kind: "misjudged", probe, output: surprise.output };
  return { kind: "flaky", probe, output: own.find(({ outcome }) => outcome === "failed")?.output };
}

/** The gate can make nothing of scores on another scale, so they prove nothing. */
function hasUnitScores(solution: ProbeRun[], all: ProbeRun[]): boolean {
  const isOnScale = ({ score = 0 }: ProbeRun): boolean => unitScore(score) !== undefined;
  return solution.some(({ outcome, score }) => outcome === "passed" && score !== undefined) && all.every(isOnScale);
}

/** Every run of the solution must score above 0, and above every run of another probe. */
function scoreFindings(probe: Probe, own: ProbeRun[], solution: ProbeRun[]): ProofFinding[] {
  const best = rangeOf(solution);
  const rival = probe === "solution" ? { least: 0, most: 0 } : rangeOf(own);
  // If the solution scores 0, that is the one thing to say.
  if (rival.most < best.least || (probe !== "solution" && best.least === 0)) return [];
  const shown = ({ least, most }: ScoreRange): string => (least === most ? `${least}` : `from ${least} to ${most}`);
  const against = probe === "solution" ? "" : `, and the solution scores ${shown(best)}`;
  const output = `${own[0]?.output ?? ""}\n[It scores ${shown(rangeOf(own))}${against}.]\n`.trimStart();
  return [{ kind: rival.least >= best.most ? "misjudged" : "flaky", probe, output, byScore: true }];
}

/** As at the gate, a run with no score counts as its outcome. */
function rangeOf(runs: ProbeRun[]): ScoreRange {
  const scores = runs.map(({ score, outcome }) => score ?? Number(outcome === "passed"));
  return { least: Math.min(...scores), most: Math.max(...scores) };
}
