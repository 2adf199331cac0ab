/** What `benchgate suite list` and `benchgate suite check` print. */
import type { Task } from "../../domain/task.ts";
import { PROBES, type Probe, type ProofFinding, type TaskProof } from "../../domain/task-proof.ts";
import { type Block, code, log, numeric, paragraph, type Span, table } from "../document.ts";
import { count, meanScore } from "../figures.ts";
import { toText } from "../verdict/terminal.ts";

/** Enough to recognise a task, while its row still fits a terminal. */
const PROMPT_CHARACTERS = 50;

const SUBJECTS: Record<Probe, string> = {
  untouched: "The untouched workspace",
  solution: "The solution",
  wrong: "The wrong solution",
};

const MISJUDGED: Record<Probe, string> = {
  untouched: "passes, so an agent that does nothing passes. Make the verifier test what the prompt asks for.",
  solution: "fails. Fix solution/ or the verifier.",
  wrong: "passes. Add a test that catches its mistake.",
};

const MISSCORED: Record<Probe, string> = {
  untouched: "scores as high as the solution. Make the verifier score what the prompt asks for.",
  solution: "scores 0. Fix solution/ or the verifier.",
  wrong: "scores as high as the solution. Make the verifier take points for its mistake.",
};

export function suiteText(tasks: Task[]): string {
  const cell = (text: string | undefined): Span => (text ? code(text) : "");
  const rows = tasks.map(({ name, spec: { category, prompts, needs } }) => {
    const [prompt = ""] = prompts;
    const start = prompt.length > PROMPT_CHARACTERS ? `${prompt.slice(0, PROMPT_CHARACTERS)}…` : prompt;
    return [name, category, String(prompts.length), needs.join(", "), start].map(cell);
  });
  const columns = ["Task", "Category", ...numeric("Turns"), "Needs", "Prompt"];
  return toText([table(columns, rows), paragraph(`${count(tasks.length, "task")}.`)]);
}

export function proofsText(proofs: TaskProof[]): string {
  const rows = proofs.map(({ task, status, runs }) => [
    code(task),
    status,
    ...PROBES.map((probe) => tally(runs[probe])),
  ]);
  const details = proofs.flatMap(({ task, findings }) =>
    findings.flatMap((finding): Block[] => [
      paragraph([code(task), ":"], sentenceOf(finding)),
      ...(finding.output?.trim() ? [log(finding.output)] : []),
    ]),
  );
  const others = (["broken", "flaky", "unproven"] as const).flatMap((status) => {
    const found = proofs.filter((proof) => proof.status === status).length;
    return found > 0 ? [`, ${found} ${status}`] : [];
  });
  const proven = proofs.filter(({ status }) => status === "proven").length;
  const total = `${proven} of ${count(proofs.length, "task")} proven${others.join("")}.`;
  return toText([table(["Task", "Status", "Untouched", "Solution", "Wrong"], rows), ...details, paragraph(total)]);
}

function tally({ passed, failed, scores }: TaskProof["runs"][Probe]): string {
  if (scores) return `scores ${[...new Set([scores.least, scores.most].map(meanScore))].join(" to ")}`;
  return [passed > 0 && `${passed} passed`, failed > 0 && `${failed} failed`].filter(Boolean).join(", ") || "-";
}

function sentenceOf({ kind, probe = "untouched", byScore }: ProofFinding): string {
  switch (kind) {
    case "misjudged":
      return `${SUBJECTS[probe]} ${(byScore ? MISSCORED : MISJUDGED)[probe]}`;
    case "flaky":
      return `${SUBJECTS[probe]} ${byScore ? "scores well in some runs only" : "both passed and failed"}. Look for timing, order or randomness in the verifier.`;
    case "error":
      return `${SUBJECTS[probe]} could not be verified.`;
    case "no-solution":
      return "Nothing shows that it can be passed. Add solution/, with the files that a right answer changes.";
    case "rubric":
      return "Only its rubric can fail a bad attempt, and a check calls no model.";
  }
}
