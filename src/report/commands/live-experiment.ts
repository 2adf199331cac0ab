/** What is said of a live experiment. */
import type { LiveResult } from "../../domain/live-experiment.ts";
import { MIN_USERS } from "../../stats/live-experiment.ts";
import { type Block, blocksOf, code, line, numeric, paragraph, type Table, table } from "../document.ts";
import { count, number, pValue } from "../figures.ts";
import { metricLabel, scorecardBlocks } from "../scorecard.ts";
import { toText } from "../verdict/terminal.ts";

const METHOD =
  "Method: survival is the mean over users. Time to first edit and tool calls are by turn, with turns clustered by user. Each row is a test of its own, uncorrected for the others.";

/** A doubt about the split comes first, because it puts every figure below it in doubt. */
export function liveText(result: LiveResult): string {
  return toText([
    ...liveWarnings(result).map((warning) => paragraph(`Warning: ${warning}`)),
    groupsTable(result),
    ...result.variants.slice(1).flatMap((variant) => variantBlocks(variant, result.control)),
    paragraph(METHOD),
  ]);
}

function variantBlocks({ name, scorecard, unmeasured }: LiveResult["variants"][number], control: string): Block[] {
  const metrics = unmeasured.map(metricLabel).join("; ");
  return blocksOf(
    paragraph(line`${code(name)} against ${code(control)}:`),
    scorecardBlocks(scorecard, { base: control, head: name }),
    unmeasured.length > 0 && paragraph(`Not measured, with data from under ${MIN_USERS} users on a side: ${metrics}.`),
  );
}

export function liveWarnings({ split, leftOut }: LiveResult): string[] {
  const advice = split.stated
    ? "Users were lost or assigned unevenly, so the figures may be biased. Find the cause before acting on them."
    : "If the shares were not meant to be equal, give them with --split. If they were, the figures may be biased.";
  return [
    split.mismatch &&
      `the groups' sizes do not match ${split.stated ? "the" : "an equal"} split (p ${pValue(split.pValue)}). ${advice}`,
    leftOut.users > 0 && `left out ${count(leftOut.users, "user")} with events in more than one variant.`,
    leftOut.repeats > 0 && `left out ${count(leftOut.repeats, "repeated event")}.`,
  ].filter((warning) => warning !== false);
}

function groupsTable({ variants }: LiveResult): Table {
  const rows = variants.map(({ name, users, expectedUsers, turns }) => [
    code(name),
    ...[users, Math.round(expectedUsers), turns].map(number),
  ]);
  return table(["Variant", ...numeric("Users", "Expected", "Turns")], rows);
}
