/** Why a pull request does or does not need the label. */
import type { Uncertain } from "../../domain/check.ts";
import { needsLabel } from "../../domain/check.ts";
import { LABEL } from "../../domain/pull.ts";
import { type Block, code, type Line, line, log, names, paragraph } from "../document.ts";

export const ADD_LABEL_NEXT: Line = line`Add the label ${code(LABEL)}, or ask someone with write access to.`;

export function gatedReason(gated: string[]): Line {
  return line`This pull request changes gated paths, so it needs a verdict: ${names(gated)}.`;
}

export function notNeededReason(built: boolean): Line {
  return line`This pull request ${built ? "builds the same agent as its base" : "changes no gated path"}. The label ${code(LABEL)} has it assessed all the same.`;
}

export function uncertainReason({ paths, diff }: Uncertain): { why: Line; evidence?: Block[] } {
  const doubt = line`This pull request changes files that may go into the agent's build: ${names(paths)}.`;
  switch (diff?.kind) {
    case "different":
      return {
        why: line`This pull request changes the agent, so it needs a verdict. Its build differs from its base's in ${names(diff.files)}.`,
      };
    case "failed":
      return {
        why: line`${doubt} ${diff.side === "head" ? "It" : "Its base"} does not build, so the two cannot be compared.`,
        evidence: [log(diff.log)],
      };
    case "no-worker":
      return { why: line`${doubt} No worker is running to build it.` };
    case "error":
      return { why: line`${doubt} A fault kept it from being built.`, evidence: [log(diff.message)] };
    default:
      return { why: doubt };
  }
}

export function labelBlocks(gated: string[], uncertain?: Uncertain): Block[] {
  if (!needsLabel(gated, uncertain)) return [paragraph(notNeededReason(uncertain !== undefined))];
  const { why, evidence = [] } = uncertain ? uncertainReason(uncertain) : { why: gatedReason(gated) };
  return [paragraph(why), ...evidence, paragraph(ADD_LABEL_NEXT)];
}
